"""Whose a token is: personal ones end with their user, and a station's outlive their maker."""

import re

import pytest
from click.testing import CliRunner

from graph.errors import SkywaveError
from server.accounts import authentication, invitations, tokens, users
from server.commands import skywave


def run(line, stdin=None):
    result = CliRunner().invoke(skywave, line.split(), input=stdin)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
def dee(home, make_user):
    """A DJ, with token 1 for the station and token 2 for herself."""
    user = make_user("dj", name="dee", stations=["jazz"])
    playout = tokens.create(home, "dj", station="jazz", label="Playout", by=user.viewer)
    phone = tokens.create(home, "listener", listener=user.listener, label="Phone", by=user.viewer)
    return user, playout, phone


@pytest.mark.parametrize(
    ("line", "phone_works"),
    [("delete dee", False), ("password dee", False), ("role dee none --station jazz", True)],
)
def test_a_command_names_the_tokens_and_offers_new_ones(home, dee, line, phone_works):
    _, playout, phone = dee
    said = run(f"user {line}", "a long password\n")
    assert "still working: token 1 “Playout” (DJ jazz)" in said
    assert "skywave token replace 1" in said
    assert tokens.bearer(home, playout).stations == {"jazz"}
    assert bool(tokens.bearer(home, phone)) == phone_works == ("Phone" not in said)
    new = run("token replace 1").strip()
    assert (tokens.bearer(home, playout), tokens.bearer(home, new).stations) == (None, {"jazz"})


def test_removing_and_replacing_in_one_step(home, dee):
    new = run("user delete dee --replace-tokens").split()[-1]
    assert (tokens.bearer(home, dee[1]), tokens.bearer(home, new).role) == (None, "dj")


def test_an_admins_own_token_ends_with_the_role_and_the_playouts_does_not(home, make_user):
    make_user("owner", stations=["jazz"]), make_user("admin")
    admin = make_user("admin")
    own = tokens.create(home, "admin", by=admin.viewer)
    playout = tokens.create(home, "dj", station="jazz", by=admin.viewer)
    parting = users.set_admin(home, admin.id, False)
    assert [[token.id for token in some] for some in parting] == [[1], [2]]
    assert (tokens.bearer(home, own), tokens.bearer(home, playout).role) == (None, "dj")
    with pytest.raises(SkywaveError, match="no token 2"):
        tokens.revoke(home, 2, users.get(home, admin.id).viewer)


def test_a_reset_ends_invitations_too_and_ones_own_change_ends_nothing(home, make_user):
    owner = make_user("owner", stations=["jazz"])
    phone = tokens.create(home, "listener", listener=owner.listener)
    invitations.create(home, "jazz", by=owner.id)
    authentication.change_password(home, owner.id, "a long password")
    assert tokens.bearer(home, phone)
    authentication.start_reset(home, owner.id)
    assert (tokens.bearer(home, phone), invitations.pending(home, "jazz")) == (None, [])


@pytest.mark.parametrize(
    ("role", "path"),
    [
        ("owner", "/studio/jazz/team/1/remove"),
        ("admin", "/admin/users/1/stations"),
        ("admin", "/admin/users/1/delete"),
        ("admin", "/admin/users/1/reset"),
    ],
)
def test_each_page_names_the_tokens_and_offers_new_ones(home, dee, client_as, role, path):
    client = client_as(role, stations=["jazz"] if role == "owner" else [])
    page = client.post(path, data={"station": "jazz", "role": "none"}, follow_redirects=True).text
    offer = page[: page.index("Replace these tokens")].rpartition("<form")[2]
    assert "Playout" in offer
    assert tokens.bearer(home, dee[1])
    assert ("Phone" in page) == (tokens.bearer(home, dee[2]) is None)
    chosen = re.findall(r'name="token" value="(\d+)"', offer)
    page = client.post(re.search(r'action="(.*?)"', offer)[1], data={"token": chosen}).text
    assert tokens.bearer(home, re.search(r"sw_[\w-]+", page)[0]).stations == {"jazz"}
    assert tokens.bearer(home, dee[1]) is None


def test_owners_manage_their_own_stations_tokens_and_no_token_does(home, dee, client_as, bearer):
    bearer(station="rock")
    owner, headers = client_as("owner", stations=["jazz"]), bearer("owner", station="jazz")
    page = owner.get("/studio/jazz/settings").text
    assert re.findall(r"tokens/(\d+)/revoke", page) == ["4", "1"]
    for number in 2, 3:
        assert owner.post(f"/studio/jazz/tokens/{number}/revoke").status_code == 404
        both = {"token": [1, number]}
        assert owner.post("/studio/jazz/tokens/replace", data=both).status_code == 404
    for path in "tokens/replace", "tokens/1/revoke", "planner/liquidsoap":
        form = {"token": 4, "address": "http://127.0.0.1", "version": "2.2"}
        assert "Sign in to" in owner.post(f"/studio/jazz/{path}", data=form, headers=headers).text
    assert owner.post("/studio/jazz/tokens/1/revoke").status_code == 303
    assert [token.id for token in tokens.listed(home)] == [4, 3, 2]
