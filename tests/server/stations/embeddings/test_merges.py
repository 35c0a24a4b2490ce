from click.testing import CliRunner

from graph.store import writer
from server.commands import skywave
from server.data import merging
from server.stations import embeddings, synonyms

BY_FORM = {("dnb", "drum and bass", "initials"), ("1980s", "80s", "spelling")}


def suggested(home):
    return {(pair.source, pair.target, pair.evidence) for pair in synonyms.suggested_merges(home)}


def test_words_propose_and_the_graph_must_agree(home, untidy, encoder):
    embeddings.embed(home)
    # The model alone would take these, and miss "dnb".
    for one, other in ("film", "films"), ("male vocalists", "female vocalists"), ("80s", "90s"):
        assert encoder.query(one) @ encoder.query(other) > 0.7
    assert suggested(home) == {*BY_FORM, ("kids", "children", "meaning")}


def test_spelling_and_initials_need_no_extra(home, untidy, no_extra):
    assert suggested(home) == BY_FORM
    assert "drum and bass" in CliRunner().invoke(skywave, ["words", "merges"]).stdout


def test_an_empty_home_has_none(home):
    assert synonyms.suggested_merges(home) == []


def test_an_admin_accepts_and_dismisses(home, untidy, client, bearer):
    def post(action, source, target, headers=None):
        pair = {"source": source, "target": target}
        return client.post(f"/api/v1/words/{action}", json=pair, headers=headers or bearer())

    assert client.get("/api/v1/words/merges", headers=bearer()).json["total"] == 2
    assert post("merges", "dnb", "drum and bass", bearer(listener="ann")).status_code == 403
    assert post("merges", "dnb", "drum and bass").status_code == 204
    assert len(merging.spellings(home, "tag", merging.Name("dnb"))) == 2
    assert post("dismissals", "80s", "no such tag").status_code == 404
    assert post("dismissals", "80S", "1980s").status_code == 204
    assert suggested(home) == set()


def test_a_spelling_that_was_set_apart_is_left_alone(home, untidy):
    rows = [{"station": f"p{n}", "tags": ["Pop", "hits", "80s"]} for n in range(3)]
    writer.write(home.database, "stations", rows)
    merging.unmerge(home, "tag", merging.Name("Pop"))
    assert suggested(home) == BY_FORM
