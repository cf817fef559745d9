"""Values as the API gives them, and as a CSV file shows them. The page must agree."""

UNCHANGED = [
    *("-3.1%", "-", "--", "+", "+86 138 0013 8000", "+86 138…", "+86 138****8000", "-7", " -7"),
    *(
        "+1 (555) 123-4567",
        "-1,234.50",
        "-¥12",
        "-3.2万",
        "-5℃",
        "+8613800138000",
        "－3％",
        "-1e-5",
    ),
    *("a=b", "'quoted", '北京,"市"', "two\r\nlines", "x;=1+1", "2024-02-29T08:30:00", "0012"),
]
GUARDED = [
    *("=1+1", "=", " +cmd", "-2+3", "＝1", "\tx", "\r1", "\n=1", "@SUM(A1)", "-A1", "- item"),
    *(
        "-2+3+cmd|' /C calc'!A0",
        "+1 (cmd|x)",
        '+HYPERLINK("x")',
        "-1\n+A1",
        "-1元(1)",
        "-1 days+A1",
    ),
    "+86-138-0013-8000",  # Excel would subtract.
]
# Type, value, field.
CELLS = [
    *(("text", each, each) for each in UNCHANGED),
    *(("text", each, f"'{each}") for each in GUARDED),
    ("text", None, ""),
    ("integer", -5, "-5"),
    ("integer", "-9007199254740993", "-9007199254740993"),
    ("integer", "=1+1", "'=1+1"),  # SQLite keeps any text in any column.
    ("decimal", "-19.90", "-19.90"),
    ("float", -1.5, "-1.5"),
    ("boolean", False, "false"),
    ("date", "2024-02-29", "2024-02-29"),
    ("datetime", "2024-02-29T08:30:00", "2024-02-29 08:30:00"),
    ("datetime", "2024-02-29T08:30:00.000001+08:00", "2024-02-29 08:30:00.000001+08:00"),
    ("datetime", "infinity", "infinity"),
    ("duration", "PT9H30M", "09:30:00"),
    ("duration", "PT0S", "00:00:00"),
    ("duration", "PT0.25S", "00:00:00.25"),
    ("duration", "-P34DT22H59M59S", "-838:59:59"),
    ("duration", "P400DT2H", "400 days 02:00:00"),
    ("duration", "P1Y2MT5S", "1 year 2 months 00:00:05"),
    ("duration", "-P1M2D", "-1 month -2 days"),
    ("duration", "P1M-2DT-0.5S", "1 month -2 days -00:00:00.5"),
]
