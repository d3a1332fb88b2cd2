"""Lessons for scripted models. How good a real model's answers are is for ``benchmarks.facts``."""

import asyncio
from datetime import datetime

from handoff.memory.learn import learn
from handoff.memory.learn.lesson import Lesson, Utterance
from handoff.models.client import Client
from handoff.summary.writer import Writer

WHEN = {day: datetime(2026, 3, day) for day in range(1, 32)}


def said(day, text, asked="", notes=""):
    return Utterance(day, WHEN[day], text, asked, notes)


OSLO, LIMA = said(1, "I live in Oslo and have a cat"), said(9, "I moved to Lima")


def patch_for(model, messages, block="", small=False, kind=Writer, when=WHEN, cache=None):
    client = Client(model)
    client.small = small
    writer = kind({}, client)
    writer.cache = cache
    return asyncio.run(learn(writer, Lesson("John", block, 2000, messages, when))), writer


def learned(model, messages, block="", **options):
    return patch_for(model, messages, block, **options)[0].apply(block, 2000)
