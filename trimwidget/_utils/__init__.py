"""Helpers that every layer uses: validation, threads, parallel tasks and type aliases."""
