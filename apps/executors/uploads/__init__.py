"""Reading an uploaded file into a table. Runs in the source's process, without Django."""
