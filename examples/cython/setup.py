from Cython.Build import cythonize
from setuptools import Extension, setup

import fastsplit

stump = Extension("stump", ["stump.pyx"], include_dirs=[fastsplit.get_include()])
setup(name="stump", ext_modules=cythonize([stump]))
