import pytest

from convrec_ui.server import is_owner


@pytest.mark.parametrize(
    ("client", "headers", "owner"),
    [
        ("127.0.0.1", {"host": "127.0.0.1:7860"}, True),
        ("::1", {"host": "localhost:7860", "origin": "http://localhost:7860"}, True),
        ("::1", {"host": "[::1]:7860"}, True),
        ("192.0.2.1", {"host": "localhost:7860"}, False),
        ("127.0.0.1", {"host": "shop.example"}, False),
        ("127.0.0.1", {"host": "localhost:7860", "x-forwarded-for": "192.0.2.1"}, False),
        ("127.0.0.1", {"host": "localhost:7860", "origin": "https://other.example"}, False),
        ("127.0.0.1", {}, False),
    ],
)
def test_only_a_direct_request_from_this_machine_is_the_owners(client, headers, owner):
    encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
    assert is_owner({"type": "http", "client": (client, 5000), "headers": encoded}) is owner
