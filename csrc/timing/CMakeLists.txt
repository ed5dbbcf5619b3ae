# The timing harness's own extension module.
