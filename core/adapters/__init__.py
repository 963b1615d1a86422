"""Other tools' passes. Each library is imported only once a user asks for it."""
