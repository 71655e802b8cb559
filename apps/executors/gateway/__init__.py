"""The confined process that serves one data source, and the way that workers reach it."""
