"""Defined metrics, compiled to SQL with no model.

schemas      the request and the result
calendar     the first days of weeks, quarters and fiscal years
phrases      reads "last month" or FY2027 as a period
timeline     the days that each value, and each earlier value, is of
clocks       how a column keeps its times, and the SQL for a day in it
names        names to offer, and names as a query spells them
routes       the many-to-one joins from one table to another
rows         one table with those joins, and a definition's SQL bound to it
definitions  a metric as a formula over aggregates
conditions   a request's `where`
parts        one aggregate query for each table
compiler     the query that puts those side by side
doubts       what is checked in the data before a result is trusted
chain        the Runnable
"""

from chains.metrics.chain import Measurer, create_measurer
from chains.metrics.schemas import MeasureRequest, MeasureResult

__all__ = ["MeasureRequest", "MeasureResult", "Measurer", "create_measurer"]
