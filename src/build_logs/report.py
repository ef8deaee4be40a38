"""The verdict on a build, for a program as JSON and for a person as text."""

from typing import Literal, Self

from pydantic import BaseModel

from build_logs.logs import Build, Status


class CheckedLink(BaseModel):
    page: str
    target: str
    replacement: str | None = None
    status: Literal["ok", "needs a person"] = "needs a person"

    def __str__(self) -> str:
        fix = f" -> {self.replacement}" if self.replacement else ""
        return f"{self.status}: {self.page}: {self.target}{fix}"


class Report(BaseModel):
    status: Status
    links: list[CheckedLink] = []
    problems: list[str] = []
    model: str | None = None

    @classmethod
    def of(
        cls, build: Build, fixes: dict[int, str] | None = None, model: str | None = None
    ) -> Self:
        """`fixes` holds the replacements that work, by the link's place in `build.links`."""
        links = [CheckedLink(page=link.page, target=link.target) for link in build.links]
        for n, fix in (fixes or {}).items():
            links[n].replacement, links[n].status = fix, "ok"
        return cls(status=build.status, links=links, problems=build.problems, model=model)

    def __str__(self) -> str:
        # Markdown shows indented lines as they are, so no text from the log becomes a live link.
        blocks = ["\n".join(f"    {problem}" for problem in self.problems)]
        if self.links:
            more = ", and there may be more" if self.problems else ""
            blocks += [f"Broken links: {len(self.links)}{more}"]
            blocks += ["\n".join(f"    {link}" for link in self.links)]
        return "\n\n".join(filter(None, blocks))
