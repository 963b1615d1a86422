"""What an op is like, in terms that every dialect shares."""


class OpSet:
    """A dialect's ops and their traits."""
