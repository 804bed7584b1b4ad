"""Computing arrays: `evaluation` says when, and `schedules` remembers how."""
