// Runs one page of the Khronos suite, unmodified, and forwards its WebCL calls to bridge.py.
// usage: node page.js SUITE PAGE. Requests go out on standard output, and replies come in.

"use strict";
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const [suite, page] = process.argv.slice(2);
const window = vm.createContext({});
const inPage = (code, filename) => vm.runInContext(code, window, { filename });

// The bridge

function ask(request) {
  const line = Buffer.from(JSON.stringify(request) + "\n");
  for (let sent = 0; sent < line.length; ) sent += fs.writeSync(1, line, sent);
  const parts = [];
  do {
    const part = Buffer.allocUnsafe(1 << 16);
    const size = fs.readSync(0, part);
    if (!size) process.exit(1);
    parts.push(part.subarray(0, size));
  } while (parts.at(-1).at(-1) !== 10);
  const reply = JSON.parse(Buffer.concat(parts));
  for (const [id, data] of reply.changed) bytesOf(lent[id]).set(Buffer.from(data, "base64"));
  if (reply.error) throw decodeError(reply.error);
  return decode(reply.value);
}

const lent = []; // the typed arrays and functions that Python knows by number
const wrappers = new Map();
const ids = new WeakMap();
const bytesOf = (view) => Buffer.from(view.buffer, view.byteOffset, view.byteLength);

function encode(value) {
  if (value === undefined || value === null) return null;
  if (ids.has(value)) return { object: ids.get(value) };
  if (typeof value === "function") return { callback: lent.push(value) - 1 };
  if (typeof value !== "object") return value;
  if (Array.isArray(value)) return Array.from(value, encode);
  if (ArrayBuffer.isView(value))
    return { array: lent.push(value) - 1, type: value.constructor.name, data: bytesOf(value).toString("base64") };
  return { fields: Object.fromEntries(Object.entries(value).map(([key, field]) => [key, encode(field)])) };
}

function decode(value) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return inPage("Array").from(value, decode);
  if (value.fields) return Object.assign(Object.create(window[value.class].prototype), value.fields);
  if (!wrappers.has(value.object)) {
    wrappers.set(value.object, Object.create(window[value.class].prototype));
    ids.set(wrappers.get(value.object), value.object);
  }
  return wrappers.get(value.object);
}

function decodeError({ kind, name, message }) {
  return Object.assign(kind === "WebCLException" ? new window.WebCLException() : new Error(), { name, message });
}

function forward(method) {
  return function (...given) {
    const result = ask({ target: ids.get(this), method, arguments: given.map(encode) });
    // Python has one None for JavaScript's null, which queries give, and its undefined.
    return result === null && !method.startsWith("get") ? undefined : result;
  };
}

function defineWebCL() {
  const api = JSON.parse(ask({ describe: true }));
  for (const [name, base, methods] of api.classes) {
    window[name] = function (...given) {
      if (name !== "WebCLException") return ask({ target: 0, method: name, arguments: given.map(encode) });
    };
    Object.setPrototypeOf(window[name].prototype, inPage(base ?? "Object").prototype);
    for (const method of methods) window[name].prototype[method] = forward(method);
  }
  window.webcl = decode({ object: 0, class: "WebCL" });
  Object.assign(window.webcl, api.constants);
  Object.assign(window.WebCL, api.constants);
}

// As much of a browser as the pages use

const resolve = (url) => (url.startsWith("/") ? path.join(suite, url) : path.resolve(path.dirname(page), url));
const report = (passed, message) => ask({ result: [passed, String(message)] });

function guarded(action) {
  try {
    action();
  } catch (error) {
    report(false, `uncaught ${error.name}: ${error.message}`);
  }
}

const runFile = (url) => guarded(() => inPage(fs.readFileSync(resolve(url), "utf8"), url));

function element(tag) {
  const adopt = (child) => child.tag === "script" && setTimeout(runFile, 0, child.src);
  return { tag, style: {}, setAttribute() {}, appendChild: adopt, replaceChild: adopt };
}

function defineBrowser() {
  Object.assign(window, {
    location: { pathname: page },
    document: { createElement: element, getElementById: element, getElementsByTagName: (tag) => [element()], body: element() },
    setTimeout: (action, delay) => setTimeout(guarded, delay, () => (typeof action === "string" ? inPage(action) : action())),
    clearTimeout,
    WebGLRenderingContext: function () {},
    XMLHttpRequest: class {
      open(method, url) {
        Object.assign(this, { responseText: fs.readFileSync(resolve(url), "utf8"), status: 200, readyState: 4 });
      }
      send() {}
    },
    webclTestHarness: {
      reportResults: (url, passed, message) => report(passed, message),
      getPage() {},
      notifyFinished() {
        ask({ finished: true });
        process.exit(0);
      },
    },
  });
  inPage("var window = this, top = this, parent = this");
  runFile("/resources/cl_global.js");
  const settings = window.CLGlobalVariables.getInstance();
  settings.setwebCLDevicesIndex([0]);
  settings.setStrictFlag(true);
}

defineWebCL();
defineBrowser();
const html = fs.readFileSync(page, "utf8").replace(/<!--[^]*?-->/g, "");
for (const [, attributes, code] of html.matchAll(/<script([^>]*)>([^]*?)<\/script>/g)) {
  const source = /src\s*=\s*"([^"]+)"/.exec(attributes);
  if (source) runFile(source[1]);
  else guarded(() => inPage(code, page));
}
setInterval(() => {
  for (const [id, ...given] of ask({ poll: true })) guarded(() => lent[id](...given));
}, 1);
