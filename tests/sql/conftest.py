from tests.support.agents import *  # noqa: F403
