import sysconfig

from setuptools import setup

# One wheel serves every Python from 3.10 on, except those without a GIL.
wheel = {} if sysconfig.get_config_var("Py_GIL_DISABLED") else {"py_limited_api": "cp310"}
setup(cffi_modules=["csrc/build.py:describe"], options={"bdist_wheel": wheel})
