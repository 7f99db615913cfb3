"""Finding a policy by name among the installed packages."""

from importlib.metadata import entry_points

from convrec.errors import ConvrecError, choices_for
from convrec.protocols import Policy
from convrec.settings import Settings


def load_policy(settings: Settings) -> Policy:
    """An entry point of the group `convrec.policies` is called with the settings."""
    installed = entry_points(group="convrec.policies")
    if settings.policy not in installed.names:
        raise ConvrecError(
            f"unknown policy {settings.policy!r}; {choices_for(settings.policy, sorted(installed.names))}"
        )
    return installed[settings.policy].load()(settings)
