"""The catalog of models, and 3 accounts for each of three providers."""

from collections.abc import Iterator

from moqi.providers.accounts import Account, changing_accounts
from scripts.benchmarks import Figure
from scripts.benchmarks.steps import Step, bench, command, play, prompt

PROVIDERS = ("openai", "anthropic", "openrouter")


def measure(scale: int) -> Iterator[Figure]:
    with bench() as on:
        on.configure("".join(f'[providers.{p}]\nbase_url = "{on.server.url}"\n' for p in PROVIDERS))
        with changing_accounts() as accounts:
            for provider in PROVIDERS:
                for number in range(3 * scale):
                    accounts.saved[f"{provider}/a{number}"] = Account(key_command="echo k")
                accounts.preferred[provider] = "a0"
        on.flags = ["--model", "openrouter/openai/gpt-5", "--account", "a1"]
        yield on.run("`models list`", "models", "list")
        yield on.ask("`-p --account`")
        steps = [
            prompt("the first prompt", "Done."),
            command("/model", "enter", stays=True),
            Step("a search in it", "sonnet", "sonnet"),
            command("/account", "key command"),
            command("/account a2", "a2"),
            command("/status"),
        ]
        with on.app() as app:
            yield from play(app, steps)
