"""The line that says what happened and what comes next."""
