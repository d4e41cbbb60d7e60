"""Approvals and questions: what the page shows of one, and its answer as an Op. The wording and the
rules are those of the terminal's panels."""

import asyncio
from itertools import islice
from typing import Any, get_args

from msgspec import Struct

from moqi.app.tabs import Tab
from moqi.errors import MoqiError
from moqi.features.approvals import PanelAnswer, approval_choices, approval_title
from moqi.features.questions.form import QuestionForm
from moqi.features.questions.plans import reviews_plan
from moqi.features.questions.server_panel import ascii_host
from moqi.features.sandbox_setup import has_sandbox
from moqi.host.paged import of_kind
from moqi.protocol.asks import ApprovalRequested, Option, Question, QuestionsAsked, Reply
from moqi.protocol.forms import Field, fields_of
from moqi.render.markdown.html import markdown_html
from moqi.text.clean import clean, disarm, one_line, reveal
from moqi.text.language import t

Ask = ApprovalRequested | QuestionsAsked


class Given(Struct):
    """The answer to one question."""

    options: list[int] = []
    text: str = ""
    plan: str = ""


def open_asks(tab: Tab) -> list[Ask]:
    """The oldest first."""
    waiting = tab.transcript.asks
    asks = of_kind(tab.journal.events, *get_args(Ask), backwards=True)
    return list(islice((each for each in asks if each.id in waiting), len(waiting)))[::-1]


async def ask_view(tab: Tab, ask: Ask) -> dict[str, Any]:
    if isinstance(ask, ApprovalRequested):
        title, choices = reveal(approval_title(ask)), await offered_choices(tab, ask)
        return {"id": ask.id, "title": title, "choices": list(choices.items())}
    wanted, fields = ask.elicitation, _fields(ask)
    title = t("form.title", name=wanted.server) if wanted else t("questions.title")
    title = t("call.plan") if reviews_plan(ask, tab) else title
    site = (
        [t("form.site", host=ascii_host(wanted.url)), wanted.url] if wanted and wanted.url else []
    )
    return {
        "id": ask.id,
        "title": one_line(
            t("approval.asker", name=ask.asker, question=title) if ask.asker else title
        ),
        "intro": clean("\n".join([wanted.message] if wanted and fields else site)),
        "questions": [
            await _question_view(tab, ask, question, fields[at] if fields else None)
            for at, question in enumerate(ask.questions)
        ],
        "declines": bool(fields),
    }


async def offered_choices(tab: Tab, ask: ApprovalRequested) -> dict[PanelAnswer, tuple[str, str]]:
    """Each with its label and detail. Installing a sandbox takes the terminal, so auto is offered
    only where there is one."""
    auto = t("approval.auto_detail") if ask.offers_auto and await has_sandbox(tab) else ""
    choices = (each for each in approval_choices(ask, auto) if each.value != "one_at_a_time")
    return {each.value: (each.label, reveal(each.detail)) for each in choices}


async def replies_to(tab: Tab, ask: QuestionsAsked, answers: list[Given]) -> list[Reply]:
    """Raises `MoqiError` for an answer that does not fit."""
    if len(answers) != len(ask.questions):
        raise MoqiError(t("web.not_offered"))
    replies = [await _reply(tab, ask, *each) for each in zip(ask.questions, answers, strict=True)]
    for field, reply in zip(_fields(ask), replies, strict=False):
        try:
            field.value(reply)
        except MoqiError as error:
            raise MoqiError(f"{one_line(field.question.header)}: {error}") from None
    return replies


async def _reply(tab: Tab, ask: QuestionsAsked, question: Question, given: Given) -> Reply:
    form = QuestionForm(question)
    form.row, form.checked = len(question.options), set(given.options)
    offered = await _options(tab, ask, question)
    if form.checked - offered.keys() or (len(form.checked) > 1 and not question.multiple):
        raise MoqiError(t("web.not_offered"))
    form.editor.set_text(given.text)
    if _may_edit(tab, question) and given.plan.strip() != question.detail.strip():
        form.plan = given.plan.strip()
    if not form.confirm() and question.plan_review:
        raise MoqiError(t("form.needed"))
    return form.reply


async def _question_view(
    tab: Tab, ask: QuestionsAsked, question: Question, field: Field | None
) -> dict[str, Any]:
    default, options = question.default or Reply(), await _options(tab, ask, question)
    notes = (
        [t("form.required" if field.required else "form.optional"), field.rules] if field else []
    )
    is_told = question.plan_review or question.question == question.header
    return {
        "header": "" if question.plan_review else one_line(question.header),
        "note": " · ".join(filter(None, notes)),
        "question": "" if is_told else clean(question.question),
        "detail": await asyncio.to_thread(markdown_html, disarm(question.detail)),
        "plan": question.detail if _may_edit(tab, question) else "",
        "reviews": question.plan_review,
        "multiple": question.multiple,
        "typed": not (ask.elicitation and question.options),
        "text": default.text,
        "options": [
            {
                "index": at,
                "label": one_line(option.label),
                "description": clean(option.description),
                "sketch": clean(option.preview),
                "checked": option.label in default.selected,
            }
            for at, option in options.items()
        ],
    }


async def _options(tab: Tab, ask: QuestionsAsked, question: Question) -> dict[int, Option]:
    """By their places. A server's link is not to open on a machine where nobody sits."""
    options = dict(enumerate(question.options))
    if ask.elicitation and ask.elicitation.url and not _fields(ask):
        del options[0]
    if any(each.auto for each in options.values()) and not await has_sandbox(tab):
        return {at: each for at, each in options.items() if not each.auto}
    return options


def _fields(ask: QuestionsAsked) -> list[Field]:
    return fields_of(ask.elicitation.schema) if ask.elicitation else []


def _may_edit(tab: Tab, question: Question) -> bool:
    """Another agent's approval carries no text."""
    return question.plan_review and not tab.agent
