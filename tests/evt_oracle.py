"""Word-by-word decoders, written from the formats' tables, and random streams for them."""

import numpy as np

FORMATS = ["evt3", "evt2", "evt21", "evt21-legacy"]


def decode(payload, format):
    """Lists of (x, y, p, t, camera) and of (id, value, t)."""
    if format == "evt3":
        return _evt3(np.frombuffer(payload, "<u2", len(payload) // 2).tolist())
    if format == "evt2":
        return _evt2(
            (word, 1) for word in np.frombuffer(payload, "<u4", len(payload) // 4).tolist()
        )
    pairs = np.frombuffer(payload, "<u4", len(payload) // 8 * 2).reshape(-1, 2)
    return _evt2((pairs if format == "evt21-legacy" else pairs[:, ::-1]).tolist())


def _evt3(words):
    events, triggers = [], []
    y = camera = base = polarity = low = wraps = 0
    high = None
    for word in words:
        kind, payload = divmod(word, 4096)
        t = None if high is None else (wraps << 24) + (high << 12) + low
        if kind == 0:
            camera, y = divmod(payload, 2048)
        elif kind == 2 and t is not None:
            events.append((payload % 2048, y, payload // 2048, t, camera))
        elif kind == 3:
            polarity, base = divmod(payload, 2048)
        elif kind in (4, 5):
            for bit in range(12 if kind == 4 else 8):
                if payload >> bit & 1 and t is not None:
                    events.append((base, y, polarity, t, camera))
                base = (base + 1) % 2048
        elif kind == 6:
            low = payload
        elif kind == 8:
            wraps += high is not None and high - payload >= 2048
            high, low = payload, 0
        elif kind == 10 and t is not None:
            triggers.append((payload >> 8, payload & 1, t))
    return events, triggers


def _evt2(words):
    events, triggers = [], []
    wraps, high = 0, None
    for word, mask in words:
        kind, payload = divmod(word, 2**28)
        if kind == 8:
            wraps += high is not None and (high - payload) * 64 >= (2**28 - 1) * 64 - 10_000
            high = payload
        elif high is not None:
            t = (wraps << 34) + high * 64 + (payload >> 22)
            x, y = divmod(payload % 2**22, 2048)
            if kind < 2:
                events += [((x + i) % 2048, y, kind, t, 0) for i in range(32) if mask >> i & 1]
            elif kind == 10:
                triggers.append((word >> 8 & 31, word & 1, t))
    return events, triggers


def rows(events):
    """An Events object in the oracle's form."""
    columns = [events[name].tolist() for name in ("x", "y", "p", "t", "camera")]
    triggers = [column.tolist() for column in events.triggers.columns().values()]
    return list(zip(*columns, strict=True)), list(zip(*triggers, strict=True))


def joined(parts):
    both = [rows(part) for part in parts]
    return [e for events, _ in both for e in events], [t for _, triggers in both for t in triggers]


def random_stream(seed, count, format="evt3", steady=False):
    """Words of every type in a mix of the seed's own. A `steady` clock mostly creeps forward."""
    rng = np.random.default_rng(seed)
    weights = rng.dirichlet(np.full(16, 0.3))
    if steady:
        weights[[0, 2, 6, 8]] += 0.2
    kinds = rng.choice(16, count, p=weights / weights.sum())
    bits = 12 if format == "evt3" else 28
    payloads = rng.integers(0, 2**bits, count)
    is_high = kinds == 8
    if steady:
        steps = rng.choice([-1, 0, 1, 3], is_high.sum(), p=[0.02, 0.85, 0.1, 0.03])
        payloads[is_high] = (2**bits - 20 + np.cumsum(steps) + 5) % 2**bits
    elif format != "evt3":  # near the clock's ends, or it would never roll over
        payloads[is_high] = rng.integers(-120, 120, is_high.sum()) % 2**bits
    if format == "evt3":
        for at in np.flatnonzero(kinds[:-3] == 3)[::2]:
            kinds[at + 1 : at + 4] = 4, 4, 5
        return (kinds << 12 | payloads).astype("<u2").tobytes()
    words = kinds << 28 | payloads
    if format != "evt2":
        masks = rng.integers(0, 2**32, count) & rng.integers(0, 2**32, count) >> rng.integers(
            0, 33, count
        )
        words = np.stack([words, masks] if format == "evt21-legacy" else [masks, words], axis=1)
    return words.astype("<u4").tobytes()
