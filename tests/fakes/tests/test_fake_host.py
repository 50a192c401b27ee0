import socket
from urllib.parse import urlsplit

from tests.fakes.hosts.github import FakeGitHub


def test_a_request_that_ends_before_its_body_is_dropped_as_a_real_server_would():
    with FakeGitHub({"README.md": "Shop"}) as github:
        address = urlsplit(github.clone_url)
        head = (
            f"POST /api/v3/repos/acme/shop/issues HTTP/1.1\r\nHost: {address.netloc}\r\nUser-Agent: test\r\n"
            f"Authorization: Bearer {github.token}\r\nContent-Type: application/json\r\nContent-Length: 40\r\n\r\n"
        )
        with socket.create_connection((address.hostname, address.port)) as client:
            client.sendall(head.encode())
            client.shutdown(socket.SHUT_WR)
            answer = client.recv(1_000)
        assert (answer, github.violations) == (b"", [])
