"""A pytest plugin that speaks TAP, for tests/run."""

import itertools
import sys

numbers = itertools.count(1)


def report_check(report):
    skip = f" # SKIP {report.longrepr[2]}" if report.skipped else ""
    print(f"{'not ok' if report.failed else 'ok'} {next(numbers)} - {report.nodeid}{skip}")
    if report.failed:
        print(report.longreprtext, file=sys.stderr)


def pytest_collectreport(report):
    if not report.passed:
        report_check(report)


def pytest_runtest_logreport(report):
    if report.when == "call" or not report.passed:
        report_check(report)


def pytest_sessionfinish():
    print(f"1..{next(numbers) - 1}")
