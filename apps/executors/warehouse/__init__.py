"""The process that owns a project's warehouse, and the way that workers reach it."""
