"""A site under load: embedded, or with DATABASE_URL and REDIS_URL a process for each role."""
