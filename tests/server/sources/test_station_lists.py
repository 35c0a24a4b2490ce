"""Stations are public, so a table becomes stations only if it looks like a list of them."""

import pytest

from graph.errors import SkywaveError
from server.sources import columns, sheets
from server.sources.batch import Options


def kind(header, **mapped):
    headings, options = list(map(sheets.heading, header.split(","))), Options(columns=mapped)
    return columns.kind_of(columns.matched(headings, options), headings, options)


@pytest.mark.parametrize(
    "header",
    [
        "name",
        "station",
        "name,url",
        "Name,URL,Notes",
        "name,genre,country,bitrate",
        "Station Name,Owner,Notes",
        "station,tags,remarks",
        "Name,Stream URL,Email,Phone",
    ],
)
def test_lists_of_stations(header):
    assert kind(header) == "stations"


@pytest.mark.parametrize(
    "header",
    [
        "Name,Email,Phone,Notes",
        "Name,Country,Notes",
        "Name,Description,Price",
        "Name,URL,E-mail address",
        "Name,Station,Mobile",
        "name,url,username,password",
    ],
)
def test_other_lists_of_names(header):
    with pytest.raises(SkywaveError, match="--column name=Name"):
        kind(header)


def test_a_mapping_is_evidence():
    assert kind("Name,Email,Phone,Notes", name="Name") == "stations"
