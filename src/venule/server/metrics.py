"""Prometheus metrics. No label holds a name."""

import os

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from venule.gallery import GalleryInfo
from venule.gallery.cameras.profile import FINDINGS

_BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    def __init__(self) -> None:
        own = self._registry = CollectorRegistry()
        self._requests = Counter("venule_requests", "Requests answered.", ["action", "status", "outcome"], registry=own)
        self._seconds = Histogram(
            "venule_request_seconds", "Time to answer, refusals aside.", ["action"], buckets=_BUCKETS, registry=own
        )
        self._identities, self._samples = (
            Gauge(f"venule_{name}", f"Enrolled {name}.", multiprocess_mode="mostrecent", registry=own)
            for name in ("identities", "samples")
        )
        self._findings = Gauge(
            "venule_cameras_with_finding",
            "Cameras that need attention.",
            ["reason"],
            multiprocess_mode="mostrecent",
            registry=own,
        )
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:  # the workers count into files there, and any of them sums all
            self._registry = CollectorRegistry()
            MultiProcessCollector(self._registry)

    def observe(self, action: str, status: int, outcome: str, seconds: float) -> None:
        self._requests.labels(action, status, outcome).inc()
        if status < 400:
            self._seconds.labels(action).observe(seconds)

    def text(self, gallery: GalleryInfo) -> bytes:
        self._identities.set(gallery.identities)
        self._samples.set(gallery.samples)
        reasons = [finding.reason for camera in gallery.cameras for finding in camera.findings]
        for finding in FINDINGS:
            self._findings.labels(finding.reason).set(reasons.count(finding.reason))
        return generate_latest(self._registry)
