"""Measurements of fcqldb, beside what a user would pick instead."""
