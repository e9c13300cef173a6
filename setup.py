from setuptools import setup

setup(cffi_modules=["csrc/build.py:describe"], options={"bdist_wheel": {"py_limited_api": "cp310"}})
