-- Survive a killed process, enforce references, and keep the write-ahead log small.
PRAGMA synchronous = NORMAL;
PRAGMA foreign_keys = ON;
PRAGMA cache_size = -16000;
PRAGMA wal_autocheckpoint = 8000;
PRAGMA journal_size_limit = 64000000;
