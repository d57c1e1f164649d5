"""The process that refreshes watched URLs as they fall due."""
