import pytest

import passlens
from passlens.core.debugger import internals
from passlens.core.verify.engines.shared import SharedEngines


@pytest.fixture(scope="session")
def accuracy_engines():
    engines = SharedEngines()
    yield engines
    engines.shut_down()


@pytest.fixture
def measured(accuracy_engines):
    """`passlens.accuracy`, without a new child process for each pair of models."""

    def measure(before, after, feeds=None):
        found = passlens.accuracy(before, after, feeds=feeds)
        internals(found.debugger).verification.engines = accuracy_engines
        return found

    return measure
