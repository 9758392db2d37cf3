"""A pytest plugin that speaks TAP, for tests/run. Each test is one check."""

import ast
import inspect
import itertools
import sys
import textwrap

import pytest

numbers = itertools.count(1)
unloaded_files = []
phases = []


def report_check(report):
    skip = f" # SKIP {report.longrepr[2]}" if report.skipped else ""
    print(f"{'not ok' if report.failed else 'ok'} {next(numbers)} - {report.nodeid}{skip}")
    if report.failed:
        print(report.longreprtext, file=sys.stderr)


def has_return(node):
    inner = (part for part in ast.iter_child_nodes(node) if not isinstance(part, ast.FunctionDef))
    return isinstance(node, ast.Return) or any(map(has_return, inner))


def pytest_collectreport(report):
    if not report.passed:
        unloaded_files.append(report)


def pytest_collection_finish(session):
    print(f"1..{len(unloaded_files) + len(session.items)}")
    for report in unloaded_files:
        report_check(report)


def pytest_runtest_call(item):
    """No plan counts a test's assertions, so a test may not return before its last one."""
    if has_return(ast.parse(textwrap.dedent(inspect.getsource(item.function))).body[0]):
        pytest.fail("the test has a return statement; use pytest.skip")


def pytest_runtest_logreport(report):
    phases.append(report)


def pytest_runtest_logfinish():
    report_check(max(phases, key=lambda phase: (phase.failed, phase.skipped)))
    phases.clear()
