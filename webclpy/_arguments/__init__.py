"""The rules for what a command is given: kernel arguments, work sizes, regions and host arrays."""
