"""Search with the real model, on a public benchmark and on Agent Note's real notes."""

import json
import os
import re
import shlex
from pathlib import Path

import pytest

DATA = Path(os.environ["SHARED"], "data")
QUERIES = Path(__file__).with_name("real_note_queries.jsonl")
RATES = ["hit_rate_at_1", "hit_rate_at_3", "mrr"]
UNRELATED = [
    "Write a haiku about autumn rain",
    "What is a good recipe for sourdough bread?",
    "Plan a three day trip to Lisbon",
    "Implement a red-black tree in Haskell",
    "Tune the PID controller of the drone's motors",
    "明日の天気と夕飯の献立を教えてください",
]


def install_model(box):
    passed = {name: value for name, value in os.environ.items() if re.match(r"HF_|SSL_CERT|\w+_proxy", name, re.I)}
    box.env |= passed
    box.sh("git agentnote memory model install")


def given(box, prompt):
    event = {"hook_event_name": "UserPromptSubmit", "session_id": f"s{abs(hash(prompt))}", "prompt": prompt}
    return box.sh(f"printf %s {shlex.quote(json.dumps(event))} | git-agentnote hook --agent claude")


def test_the_benchmark_reaches_its_baselines(box):
    install_model(box)
    result = box.json(f"memory eval run '{DATA}/retrieval'")
    lexical, vector, fused = ([round(result[way][name], 2) for name in RATES] for way in ("lexical", "vector", "fused"))
    for ours, least in [(lexical, [0.80, 0.91, 0.86]), (fused, [0.87, 0.98, 0.92]), (fused, lexical), (fused, vector)]:
        assert all(one >= other for one, other in zip(ours, least, strict=True)), result


def test_words_alone_find_real_turns(box):
    box.sh(f"python3 '{DATA}/agentnote-notes/make-repo' .")
    result = box.json(f"memory eval run '{QUERIES}'")["lexical"]
    assert result["queries"] == 100 and result["hit_rate_at_3"] >= 0.5, result


@pytest.mark.skipif("AGENTNOTE_SLOW_CHECKS" not in os.environ, reason="a debug build embeds these notes in minutes")
def test_fused_search_of_real_turns_is_as_good_as_either_method(box):
    box.timeout = 1200
    box.sh(f"python3 '{DATA}/agentnote-notes/make-repo' .")
    install_model(box)
    result = box.json(f"memory eval run '{QUERIES}'")
    for rate in RATES:
        assert result["fused"][rate] >= max(result["lexical"][rate], result["vector"][rate]), result


def test_an_english_model_finds_japanese_talk_by_the_meaning_of_its_subject(box):
    install_model(box)
    box.sh("git init -q && git agentnote init --agent generic")
    subjects = {"Retry failed uploads": "resend a file", "Add a dark theme": "night colours", "Cache DNS": "host names"}
    for number, subject in enumerate(subjects):
        box.send(event="prompt", text="さっき話した通りに直してください。" * 20)
        box.append(f"{number}.py", f"value = {number}\n")
        box.send(event="edit", path=f"{number}.py", before="")
        box.sh(f"git add -A && git commit -qm '{subject}'")
    for subject, query in subjects.items():
        assert subject in box.json(f"recall {query}")["hits"][0]["citation"]


def test_real_notes_are_found_and_an_unrelated_prompt_gets_nothing(box):
    box.sh(f"python3 '{DATA}/agentnote-notes/make-repo' . && git agentnote init --agent claude --memory")
    notes = [json.loads(line) for line in box.sh("git agentnote export").splitlines()][::4]
    prompts = [one["prompt"] for note in notes for one in note["note"]["interactions"]]
    phrases = [found[0] for prompt in prompts if (found := re.search(r"[぀-ヿ一-鿿]{8,14}", prompt))][:40]
    hits = [box.json(f"recall {phrase} -n 3")["hits"] for phrase in phrases]
    found = [any(phrase in hit["text"] for hit in three) for phrase, three in zip(phrases, hits, strict=True)]
    assert len(found) == 40 and sum(found) >= 38
    assert [prompt for prompt in UNRELATED if given(box, prompt)] == []
    assert "past material" in given(box, "How does the dashboard workflow publish to GitHub Pages?")
