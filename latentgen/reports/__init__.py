"""Scorecards with controls, the HTML report and rating sheets."""
