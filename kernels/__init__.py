"""The samples' OpenCL C sources."""
