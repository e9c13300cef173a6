"""Builds programs, and learns their types from the device. Nothing here knows a WebCL class."""
