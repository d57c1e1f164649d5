"""The browser worker process: a worker whose pipeline renders pages, and which runs fewer jobs."""

from msgspec.structs import replace

from unfurld.metrics.names import MEMORY
from unfurld.runtime.rundir import RunDir
from unfurld.settings import Settings
from unfurld.workers.browser.pipeline import BrowserPipeline
from unfurld.workers.worker import Worker


class BrowserWorker(Worker):
    role = "browser"

    def __init__(self, settings: Settings, rundir: RunDir) -> None:
        super().__init__(_with_page_limit(settings), rundir)

    async def apply(self, settings: Settings) -> None:
        await super().apply(_with_page_limit(settings))

    async def _warm_up(self) -> None:
        await self._pipeline.tabs.start()

    def _new_pipeline(self) -> BrowserPipeline:
        self._pipeline = BrowserPipeline(self._settings)
        return self._pipeline

    def _settings_used(self, settings: Settings) -> object:
        return super()._settings_used(settings), settings.browser

    def _tick(self) -> None:
        super()._tick()
        MEMORY.set(self._pipeline.tabs.memory_bytes, "chromium")


def _with_page_limit(settings: Settings) -> Settings:
    """A job holds a page, so the worker's fair queue for job slots shares out the pages."""
    return replace(settings, farm=replace(settings.farm, max_jobs=settings.browser.max_pages))
