import json

import pytest

from subagents import run_agent
from subagents.specialists import weather

from ..support.services import HANG, PLACES, wttr_report


def test_it_names_the_place_matched_the_time_and_the_rain_still_to_come(services):
    record = run_agent(weather, "são paulo")
    assert record.outcome.answer.splitlines() == [
        "São Paulo, Brazil: partly cloudy, 18 °C (64 °F). "
        "Feels like 17 °C, humidity 60%, wind 11 km/h.",
        "- Today: 9 to 19 °C, chance of rain 35%",
        "- Tomorrow: 9 to 19 °C, chance of rain 90%",
        "- Wednesday: 9 to 19 °C, chance of rain 90%",
        "",
        "Read at 12:40 local time on 2 March, from wttr.in.",
    ]
    assert "<table" in record.transcript[1].card.html
    assert [(r.path, r.query) for r in services.requests] == [("são paulo", {"format": "j1"})]


def test_a_wrapped_report_with_no_local_time_reads_too(services):
    report = wttr_report(PLACES[0])
    del report["current_condition"][0]["localObsDateTime"]
    services.faults["wttr"] = [(200, {"data": report})]
    _, today, tomorrow, *_, source = run_agent(weather, "London").outcome.answer.splitlines()
    assert source == "Read at 11:40 AM UTC, from wttr.in."
    assert today.endswith("90% (over the whole day, past hours included)")
    assert tomorrow.endswith("90%")


def test_where_the_nearest_area_is_another_town_both_are_named(services):
    services.faults["wttr"] = [(200, wttr_report(("Vika", "Oslo", "Norway")))]
    answer = run_agent(weather, "Oslo").outcome.answer
    assert answer.startswith("Vika, Oslo, Norway (the nearest match for Oslo): partly cloudy")


@pytest.mark.parametrize(
    "fault",
    [
        (503, "Out of queries"),
        (200, ""),
        (200, "<html>"),
        (200, json.dumps(wttr_report(PLACES[0])).replace('"18"', '"NaN"')),
        (200, {"weather": []}),
        (200, " " * 5_000_000),
        (200, "Unknown location; please try ~1,2"),
    ],
    ids=lambda fault: str(fault)[:25],
)
def test_open_meteo_answers_when_wttr_does_not(services, fault):
    services.faults["wttr"] = [fault]
    answer = run_agent(weather, "Paris, Texas").outcome.answer
    assert answer.startswith("Paris, Texas, United States: snow, -3 °C (26 °F).")
    for text in ("Today: -5 to 0 °C, chance of rain 5%", "rain unknown", "from Open-Meteo.com"):
        assert text in answer
    assert services.asked("open_meteo")[0].query["latitude"] == "2.0"


def test_unavailable_is_not_unknown(services, monkeypatch):
    for place in ("Atlantis", "Paris, Peru"):
        assert run_agent(weather, place).outcome.error.startswith("I found no place named")
    services.faults["wttr"] = [(503, "")]
    assert run_agent(weather, "Paris, TX").outcome.error.startswith("The weather is unavailable")
    monkeypatch.setenv("SUBAGENTS_REQUEST_SECONDS", "0.05")
    services.faults |= {"wttr": [HANG], "geocoding": [HANG]}
    assert run_agent(weather, "Paris").outcome.error == (
        "The weather is unavailable just now. wttr.in did not answer in 0.05 seconds. "
        "Open-Meteo did not answer in 0.05 seconds."
    )


def test_no_place_or_a_command_for_the_service_is_never_sent(services):
    assert "Which place" in run_agent(weather, "What's the weather like?").outcome.answer
    for place in (":help", "@a.example", "..", "a/../:help", "Paris.png", "x" * 101):
        assert "Give the name of a place" in run_agent(weather, place).outcome.error
    assert services.requests == []
