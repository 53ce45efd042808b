"""One placement rule a file, each a thin layer over kernels."""
