# ruff: noqa: E501
"""One query a line, over the office database. "oracle" is Oracle's MySQL, unlike MariaDB."""

QUERIES = {
    "all": """
        SELECT 'DROP TABLE staff; -- /* salary */ INTO OUTFILE @a := sleep(1)', 'it''s'
        SELECT count(*), COUNT(DISTINCT team_id), count(1), count( * ) FROM staff
        SELECT DISTINCT(name) FROM staff
        SELECT ALL name FROM staff
        SELECT 城市, sum(金额) AS 总额 FROM 订单 GROUP BY 城市 ORDER BY 总额 DESC
        SELECT s.name 姓名, o.金额 FROM staff s JOIN 订单 o ON o.编号 = s.id WHERE 城市 = '北京'
        SELECT t.*, s.name FROM teams t LEFT OUTER JOIN staff s ON s.team_id = t.id
        SELECT * FROM names
        SELECT * FROM (SELECT id, name FROM staff) AS x
        SELECT x.* FROM (SELECT id, name FROM staff) x ORDER BY 2
        SELECT title, name FROM teams JOIN staff USING (id)
        SELECT title FROM teams CROSS JOIN staff RIGHT JOIN vault ON vault.id = staff.id
        SELECT a.name, b.name FROM (staff a JOIN staff b ON a.boss_id = b.id) JOIN teams t ON t.id = a.team_id
        SELECT title FROM teams t WHERE EXISTS (SELECT * FROM staff s WHERE s.team_id = t.id)
        SELECT title FROM teams WHERE NOT EXISTS(SELECT 1 FROM staff WHERE team_id = teams.id AND name = title)
        SELECT name, (SELECT title FROM teams WHERE teams.id = staff.team_id) AS team FROM staff
        SELECT name FROM staff WHERE bonus > (SELECT avg(bonus) FROM staff) OR id NOT IN (SELECT id FROM teams)
        SELECT name FROM staff WHERE (id, team_id) IN (SELECT id, id FROM teams)
        SELECT name FROM staff WHERE NOT(id BETWEEN (1) AND (2)) AND name NOT LIKE ('%!_%') ESCAPE '!'
        SELECT CASE WHEN(id > 1) THEN('a') ELSE('b') END, CASE(id) WHEN 1 THEN 2 END FROM staff
        SELECT team_id, count(*) AS n FROM staff GROUP BY team_id HAVING count(*) > 1 ORDER BY n DESC LIMIT 5 OFFSET 0
        SELECT team_id + 1 AS k, max(hired) FROM staff GROUP BY k ORDER BY k
        SELECT name AS salary FROM staff ORDER BY salary
        SELECT name, row_number() OVER (PARTITION BY team_id ORDER BY bonus DESC) AS rn, lag(id, 1) OVER (ORDER BY id) FROM staff
        SELECT sum(bonus) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW), ntile(2) OVER (ORDER BY id) FROM staff
        SELECT sum(id) OVER w, rank() OVER w FROM staff WINDOW w AS (ORDER BY id)
        SELECT avg(id) OVER (ORDER BY id RANGE BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) FROM staff
        SELECT team_id, round(100.0 * count(*) / sum(count(*)) OVER (), 2) pct FROM staff GROUP BY 1
        WITH ranked AS (SELECT name, dense_rank() OVER (ORDER BY bonus) AS r FROM staff) SELECT * FROM ranked WHERE r = 1
        WITH a AS (SELECT id FROM staff), b(n) AS (SELECT id FROM a) SELECT b.n, a.id FROM a, b
        WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 5) SELECT n FROM r
        WITH RECURSIVE chain AS (SELECT id, name, 0 AS depth FROM staff WHERE boss_id IS NULL UNION ALL SELECT s.id, s.name, c.depth + 1 FROM staff s JOIN chain c ON s.boss_id = c.id) SELECT * FROM chain ORDER BY depth
        WITH names AS (SELECT title AS name FROM teams) SELECT name FROM names
        SELECT name FROM staff UNION SELECT title FROM teams ORDER BY name LIMIT 4
        SELECT id FROM staff INTERSECT SELECT id FROM teams EXCEPT SELECT id FROM vault
        SELECT coalesce(bonus, 0), nullif(id, 1), abs(-id), lower(name), replace(name, 'a', 'b'), substr(name, 1, 2), trim(name) FROM staff
        SELECT CAST(bonus AS DECIMAL(10, 2)), CAST(id AS CHAR(3)), 1e3, .5, 5., 1.5e-3, -1, 2*-1, id%2, id<>1, id!=1, id&1, id<<1 FROM staff
        SELECT CURRENT_DATE, CURRENT_TIMESTAMP, CURRENT_TIME, TRUE, NULL, id IS NOT NULL FROM staff
        SELECT id AS value, name AS type, hired AS date, 1 AS year, 2 AS count, 3 AS level, 4 AS comment FROM staff
        SELECT date, count, month FROM (SELECT hired AS date, id AS count, id AS month FROM staff) AS d
        SELECT staff.name FROM staff WHERE staff.id = 1 ORDER BY staff.hired
        SELECT .5, 'a', CASE WHEN name = 'Ann' THEN .5 END, name FROM staff ORDER BY name
        WITH c AS (SELECT count(*) AS staff FROM staff) SELECT staff FROM c
        SELECT s.* FROM (SELECT s.id FROM staff s) s
        SELECT count(*) AS staff FROM staff ORDER BY staff
        SELECT t.title, count(s.id) staff FROM teams t JOIN staff s ON s.team_id = t.id GROUP BY t.title ORDER BY 2""",
    "mysql postgresql": """
        SELECT EXTRACT(YEAR FROM hired), hired + INTERVAL '1' DAY, DATE '2024-01-01', TIMESTAMP '2024-01-01 00:00:00' FROM staff
        SELECT SUBSTRING(name FROM 1 FOR 2), POSITION('a' IN name), TRIM(BOTH 'x' FROM name), TRIM(LEADING FROM name), LEFT(name, 1), RIGHT(name, 1) FROM staff
        SELECT name FROM staff WHERE id >= ALL (SELECT id FROM teams) OR id = ANY(SELECT id FROM teams)
        (SELECT name FROM staff ORDER BY id LIMIT 1) UNION ALL (SELECT title FROM teams ORDER BY id LIMIT 1) ORDER BY name
        SELECT concat_ws('-', name, id), greatest(id, 2), stddev_pop(id) OVER (), char_length(name), now(), version() FROM staff
        SELECT N'abc', x'41', b'1', ROW(1, 2) = ROW(id, 2), (id > 1) IS TRUE, (id > 1) IS UNKNOWN, LOCALTIME, LOCALTIMESTAMP FROM staff""",
    "mysql": r"""
        SELECT `name`, "text", 'a\'b', 'a\\', "say ""x"" ", 'a' 'b' FROM `staff` # why
        SELECT name AS '姓名', id "编号", bonus 'the bonus' FROM staff ORDER BY `姓名`
        SELECT 1--1, 5 DIV 2, 5 MOD 2, 1 XOR 0, 1 <=> NULL, !0, 1 && 1, 0x41, ~1, MOD(5, 2) FROM DUAL
        SELECT DATE_FORMAT(hired, '%Y-%m') AS month, count(*) c FROM staff GROUP BY month HAVING c > 0
        SELECT DATE_SUB(CURDATE(), INTERVAL 30 DAY), DATE_ADD(hired, INTERVAL (id + 1) MONTH), hired - INTERVAL id QUARTER, hired + INTERVAL '1:2' HOUR_MINUTE FROM staff
        SELECT DATE_SUB(hired, INTERVAL WEEKDAY(hired) DAY), ADDDATE(hired, INTERVAL -1 YEAR), INTERVAL 1 DAY + hired, INTERVAL(id, 1, 2) FROM staff
        SELECT TIMESTAMPDIFF(YEAR, hired, NOW()), TIMESTAMPADD(MINUTE, 1, hired), TIMESTAMPDIFF(SQL_TSI_DAY, hired, NOW()), EXTRACT(YEAR_MONTH FROM hired), GET_FORMAT(DATE, 'ISO') FROM staff
        SELECT YEAR(hired), MONTH(hired), DAY(hired), WEEK(hired, 1), DATE(hired), TIME(hired), LAST_DAY(hired), STR_TO_DATE('1', '%d'), UTC_TIMESTAMP, CURRENT_DATE(), NOW(3) FROM staff
        SELECT GROUP_CONCAT(DISTINCT name ORDER BY name DESC SEPARATOR '; '), COUNT(DISTINCT id, name) FROM staff
        SELECT team_id, sum(id) FROM staff GROUP BY team_id WITH ROLLUP
        SELECT IF(id > 1, 'a', 'b'), IFNULL(bonus, 0), ISNULL(bonus), FORMAT(bonus, 2), TRUNCATE(bonus, 1), INSERT(name, 1, 1, 'x'), REPEAT('a', 2) FROM staff LIMIT 1, 2
        SELECT CAST(id AS UNSIGNED), CAST(id AS SIGNED INTEGER), CONVERT(id, CHAR), CONVERT(bonus, DECIMAL(5,1)), CAST(hired AS DATETIME(3)), CAST(name AS CHAR CHARACTER SET utf8mb4), CHAR(65 USING utf8mb4) FROM staff
        SELECT name FROM staff ORDER BY CONVERT(name USING gbk), FIELD(id, 2, 1), name COLLATE utf8mb4_bin, RAND()
        SELECT name FROM staff WHERE name REGEXP '^A' OR name NOT RLIKE 'b' OR BINARY name = 'x' OR name LIKE BINARY 'a%' OR name SOUNDS LIKE 'An' OR name = _utf8mb4'x'
        SELECT JSON_UNQUOTE(JSON_EXTRACT(profile, '$.city')), JSON_OBJECT('a', id), JSON_ARRAY(1), JSON_LENGTH(profile), JSON_VALUE(profile, '$.city'), JSON_CONTAINS(profile, '"a"', '$.tags') FROM staff
        SELECT JSON_ARRAYAGG(name), JSON_OBJECTAGG(id, name) FROM staff
        SELECT s.name, j.tag, n FROM staff s, JSON_TABLE(s.profile, '$.tags[*]' COLUMNS (n FOR ORDINALITY, tag VARCHAR(9) PATH '$')) AS j
        SELECT j.city FROM staff, JSON_TABLE(profile, '$' COLUMNS (city TEXT PATH '$.city' DEFAULT '"x"' ON EMPTY NULL ON ERROR, has INT EXISTS PATH '$.a', NESTED PATH '$.tags[*]' COLUMNS (tag TEXT PATH '$'))) j
        SELECT STRAIGHT_JOIN s.name FROM staff s STRAIGHT_JOIN teams t ON t.id = s.team_id
        SELECT DISTINCTROW SQL_NO_CACHE name FROM staff
        SELECT SUBSTRING_INDEX(name, 'n', 1), FIND_IN_SET('a', 'a,b'), ST_AsText(POINT(1, 2)), DATABASE(), id AS 1st, id 2024年 FROM staff
        SELECT name FROM staff JOIN (teams, vault) ON teams.id = staff.team_id AND vault.id = teams.id""",
    "mariadb": """
        SELECT MEDIAN(id) OVER (), PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY id) OVER (PARTITION BY team_id) FROM staff
        SELECT name FROM staff ORDER BY id OFFSET 1 ROWS FETCH FIRST 1 ROWS ONLY
        SELECT GROUP_CONCAT(name ORDER BY id LIMIT 2) FROM staff""",
    "oracle": """
        SELECT profile->'$.city', profile->>'$.city', 'a' MEMBER OF (profile->'$.tags'), CAST('1' AS JSON) FROM staff
        SELECT JSON_VALUE(profile, '$.city' RETURNING CHAR(9)), REGEXP_LIKE(name, 'a', 'i') FROM staff
        SELECT team_id, GROUPING(team_id), ANY_VALUE(name) FROM staff GROUP BY team_id WITH ROLLUP
        SELECT title, x.name FROM teams t, LATERAL (SELECT name FROM staff WHERE team_id = t.id LIMIT 1) x
        SELECT * FROM (VALUES ROW(1, 2), ROW(3, 4)) AS v(a, b)""",
    "postgresql sqlite": """
        SELECT "name", name || '-' || id, 'back\\' FROM "staff" AS "S" ORDER BY bonus DESC NULLS LAST
        SELECT count(*) FILTER (WHERE id > 1), sum(id) FILTER(WHERE bonus IS NULL) FROM staff
        SELECT profile -> 'tags' ->> 0, profile->>'city' FROM staff WHERE profile ->> 'city' = 'Oslo'
        SELECT name FROM staff FULL OUTER JOIN teams ON teams.id = staff.id WHERE bonus IS NOT DISTINCT FROM NULL OR bonus NOTNULL OR bonus ISNULL
        WITH m AS MATERIALIZED (SELECT id FROM staff), n AS NOT MATERIALIZED (SELECT 1) SELECT * FROM m, n
        WITH v(a, b) AS (VALUES (1, 'x'), (2, 'y')) SELECT b, name FROM v JOIN staff ON id = a
        SELECT column1 FROM (VALUES (1), (2)) AS v JOIN staff ON id = v.column1
        SELECT name FROM ((VALUES (1), (2)) AS v JOIN staff ON id < 3)
        SELECT sum(id) OVER (ORDER BY id GROUPS BETWEEN 1 PRECEDING AND CURRENT ROW EXCLUDE TIES) FROM staff
        VALUES (1, 2), (3, 4)""",
    "postgresql": r"""
        SELECT id::text, bonus::numeric(5,1), hired::timestamp with time zone, '1'::double precision, '{1}'::int[], name::character varying(3), id::float8, 1::money, name::name FROM staff
        SELECT $$it's$$, $tag$ $$ $tag$, E'a\'b\n', U&'\0041', '1 day'::interval day, now()::timestamptz(0), numeric '1.5' /* a /* nested */ one */
        SELECT DISTINCT ON (team_id) team_id, name FROM staff ORDER BY team_id, hired DESC
        SELECT date_trunc('month', hired)::date AS month, to_char(hired, 'YYYY-MM'), age(hired), EXTRACT(EPOCH FROM now() - hired), EXTRACT('dow' FROM hired), date_part('year', hired) FROM staff
        SELECT now() AT TIME ZONE 'UTC', CURRENT_DATE - INTERVAL '1 month 2 days', id * INTERVAL '1 day', make_interval(days => id), make_interval(days := 1), (hired, hired) OVERLAPS (hired, hired) FROM staff
        SELECT string_agg(DISTINCT name, ', ' ORDER BY name), array_agg(id ORDER BY id DESC), (array_agg(name))[1], bool_or(id > 1) FROM staff
        SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY bonus), mode() WITHIN GROUP (ORDER BY team_id), corr(id, bonus) FROM staff
        SELECT team_id, boss_id, grouping(team_id) FROM staff GROUP BY GROUPING SETS ((team_id), (boss_id), ()), ROLLUP (id), CUBE(name)
        SELECT name FROM staff WHERE name ILIKE ANY (ARRAY['a%']) OR name ~* '^b' OR name !~ 'x' OR name SIMILAR TO '(A|B)%' OR id = ANY('{1,2}') OR name ^@ 'A' OR name ~~ 'a'
        SELECT profile::jsonb ? 'city', profile::jsonb ?| array['a'], profile::jsonb ?& array['a'], profile::jsonb @> '{"a":1}', profile #>> '{tags,0}', profile #> '{tags}', profile::jsonb - 'city', profile::jsonb #- '{a}' FROM staff
        SELECT profile::jsonb @? '$.tags', profile::jsonb @@ '$.a == 1', (profile::jsonb)['city'], jsonb_path_query_first(profile::jsonb, '$.city') FROM staff
        SELECT name, tag FROM staff, json_array_elements_text(profile -> 'tags') AS tag
        SELECT s.name, e.key, e.value FROM staff s CROSS JOIN LATERAL json_each_text(s.profile) e
        SELECT e.value ->> 0, t.tag, t.n FROM staff s, json_each(s.profile) AS e, json_array_elements(s.profile -> 'tags') WITH ORDINALITY AS t(tag, n)
        SELECT r.city FROM staff, json_to_record(profile) AS r(city text) WHERE profile IS NOT NULL
        SELECT json_agg(t), jsonb_build_object('n', count(*)) FROM (SELECT id, name FROM staff) t
        SELECT row_to_json(t), to_jsonb(t.*), (t).title, count(t.*) OVER () FROM teams t
        SELECT d::date, count(s.id) FROM generate_series(DATE '2020-01-14', '2020-01-16', INTERVAL '1 day') d LEFT JOIN staff s ON s.hired = d GROUP BY d
        SELECT g.day, gs.gs FROM generate_series(1, 2) AS g(day), generate_series(1, 2) gs, staff
        SELECT u.name, u.length FROM unnest(ARRAY['a'], ARRAY[1]) AS u(name, length), staff
        SELECT unnest(string_to_array(name, 'n')), ARRAY(SELECT id FROM teams), (ARRAY[1,2,3])[1:2], (ARRAY[1,2,3])[:2], (ARRAY[1,2,3])[1:id], (ARRAY[1,2,3])[id:], ARRAY[1] && ARRAY[id], ARRAY[1] <@ ARRAY[id] FROM staff
        SELECT title, x.name FROM teams t LEFT JOIN LATERAL (SELECT name FROM staff WHERE team_id = t.id LIMIT 1) x ON true
        SELECT v.name, v.text FROM (VALUES ('a', 1)) AS v(name, text), staff
        SELECT x.count, x.name, x.date_trunc FROM (SELECT count(*), max(name)::text AS name, date_trunc('day', max(hired)) FROM staff) x
        SELECT count FROM (SELECT count(*) FROM staff) x
        SELECT team_id, count(*) FROM staff GROUP BY team_id ORDER BY count DESC
        SELECT x.name FROM (SELECT name::text FROM staff) x
        SELECT name FROM staff ORDER BY name COLLATE "C" OFFSET 1 FETCH FIRST 1 ROW WITH TIES
        SELECT name FROM staff TABLESAMPLE BERNOULLI (100) REPEATABLE (1) LIMIT ALL
        SELECT name FROM ONLY staff WHERE id BETWEEN SYMMETRIC 3 AND 1
        SELECT to_tsvector('english', name) @@ plainto_tsquery('ann'), 2 ^ 3, |/ 4.0, 5 # 3, point(0,0) <-> point(1,1), int4range(1, 3) @> id, pg_catalog.lower(name), pg_typeof(id) FROM staff
        SELECT @ -5
        SELECT overlay(name PLACING 'x' FROM 1 FOR 1), substring(name FROM '[a-z]+'), split_part(name, 'n', 1), format('%s', id), current_schema, current_database() FROM staff
        WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) CYCLE n SET seen USING path SELECT n FROM r
        SELECT (json_each(profile)).key FROM staff""",
    "duckdb": r"""
        FROM teams
        FROM staff SELECT name, team: team_id ORDER BY ALL
        SELECT team_id, count(*), max(bonus), arg_max(name, bonus) FROM staff GROUP BY ALL
        SELECT * EXCLUDE (id) REPLACE (upper(title) AS title) FROM teams
        SELECT max(COLUMNS('i')), max(#1) FROM teams
        SELECT t, t.title FROM teams t
        SELECT name FROM staff QUALIFY row_number() OVER (PARTITION BY team_id ORDER BY id) = 1
        SELECT DISTINCT ON (team_id) name FROM staff ORDER BY team_id, hired DESC NULLS LAST
        SELECT date_trunc('month', hired), strftime(hired, '%Y-%m'), year(hired) FROM staff
        SELECT hired - INTERVAL 7 DAY, hired + INTERVAL (id) MONTH, hired + INTERVAL '1 year' FROM staff
        SELECT date_diff('day', hired, current_date), EXTRACT(YEAR FROM hired), today() FROM staff
        SELECT TRY_CAST(name AS DECIMAL(18, 2)), TRY(id::TINYINT), id // 2, id ** 2 FROM staff
        SELECT median(bonus), quantile_cont(bonus, 0.9), count(*) FILTER (id > 1) FROM staff
        SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY bonus) FROM staff
        SELECT string_agg(name, ', ' ORDER BY id DESC), list(id), first(name ORDER BY id) FROM staff
        SELECT profile->>'city', profile->'$.tags[0]', json_extract_string(profile, '$.city') FROM staff
        SELECT name[1:2], name ILIKE 'a%', name ~ 'A.*', name SIMILAR TO 'A.*', name GLOB 'A*' FROM staff
        SELECT [1, 2][1], {'a': id}, MAP {'a': 1}, [x + 1 FOR x IN [id]], id IN (1, 2,), FROM staff
        SELECT list_transform([id], lambda x: x + 1), unnest(string_split(name, 'n')) FROM staff
        SELECT E'a\tb', $$it's$$, 1_000, '1'::STRUCT(a INT)[] IS NULL FROM teams WHERE false
        SELECT d FROM generate_series(DATE '2025-01-01', DATE '2025-03-01', INTERVAL 1 MONTH) g(d)
        SELECT name, n FROM staff, range(2) r(n), unnest([1, 2]) u(m)
        SELECT bonus * 2 AS twice, twice + 1 FROM staff WHERE twice > 0
        SELECT id FROM teams UNION ALL BY NAME SELECT name FROM staff
        SELECT name FROM staff ANTI JOIN teams USING (id)
        SELECT title FROM teams USING SAMPLE 5
        FROM 订单 PIVOT (sum(金额) FOR 城市 IN ('北京', '上海'))
        FROM (PIVOT 订单 ON 城市 IN ('北京', '上海') USING sum(金额))
        FROM 订单 UNPIVOT (v FOR k IN (编号, 金额))
        FROM (WITH o AS (FROM 订单) PIVOT o ON 城市 IN ('北京') USING sum(金额))
        FROM 订单 JOIN teams ON id = 编号 PIVOT (sum(金额) FOR 城市 IN ('北京'))
        SELECT 城市, sum(金额) FROM 订单 GROUP BY ROLLUP (城市)""",
    "sqlite": """
        SELECT [name], `id`, x'41', 0x10, id == 1, main.staff.name, NAME AS 'label' FROM main.STAFF WHERE name = 'Ann'
        SELECT strftime('%Y-%m', hired) AS m, date('now', '-1 month', 'start of month'), julianday('now') - julianday(hired), datetime(0, 'unixepoch') FROM staff GROUP BY m
        SELECT iif(id > 1, 'a', 'b'), ifnull(bonus, 0), printf('%.2f', bonus), instr(name, 'n'), typeof(id), max(id, 2), trim(name, 'A'), char(65, 66), like('a', name) FROM staff LIMIT 1, 2
        SELECT group_concat(name, '; '), group_concat(DISTINCT team_id), total(bonus), json_group_array(name), json_group_object(name, id), count() FROM staff
        SELECT CAST(id AS REAL) / 2, CAST(id AS TEXT), CAST(name AS BLOB), CAST(id AS NUMERIC), CAST(id AS INTEGER) FROM staff
        SELECT name FROM staff WHERE name GLOB 'A*' OR name NOT GLOB 'B*' OR id IS 1 OR id IS NOT 2 OR bonus NOT NULL OR id IN () ORDER BY name COLLATE NOCASE
        SELECT s.name, j.value, j.key FROM staff s, json_each(s.profile, '$.tags') AS j
        SELECT name, json_tree.fullkey, atom, json_object('a', 1) FROM staff JOIN json_tree(profile)
        SELECT name FROM staff WHERE EXISTS (SELECT 1 FROM json_each(profile, '$.tags') WHERE value = 'a')
        SELECT id + 1 AS next FROM staff WHERE next > 2
        SELECT rowid, title FROM teams
        SELECT name FROM staff NOT INDEXED
        SELECT a.name FROM staff a JOIN teams b""",
}
