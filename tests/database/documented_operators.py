# ruff: noqa: E501
"""One expression for each operator in each engine's manual. "oracle" is MySQL and not MariaDB."""

OPERATORS = {
    "all": """
        id + 1 - 2 * 3 / 4 % 5
        -id + +id + ~id
        id & 1 | 2 << 1 >> 1
        id < 1 OR id <= 1 OR id > 1 OR id >= 1 OR id <> 1 OR id != 1 AND NOT id = 1
        id NOT BETWEEN 1 AND 2
        id NOT IN (1, 2)
        (id, 1) < (2, 3)
        (id, 1) IN ((1, 1), (2, 2))
        name NOT LIKE 'a!%' ESCAPE '!'
        name || 'x'
        (id = 1) IS NOT TRUE
        (id = 1) IS FALSE
        name IS NOT NULL""",
    "mysql": """
        id DIV 2 MOD 3 ^ 1
        id <=> NULL
        !id
        id && 1 XOR 0
        id = 1 IS NOT UNKNOWN
        name SOUNDS LIKE 'Anne'
        name NOT REGEXP 'a' OR name NOT RLIKE 'b'
        BINARY name = 'a'
        name COLLATE utf8mb4_bin
        _utf8mb4'a' COLLATE utf8mb4_bin
        _binary 'a'
        N'a' 'b'
        0x41 + b'1' + 0b1 + x'41'
        hired + INTERVAL '1:1' HOUR_MINUTE
        INTERVAL 1 DAY + hired
        INTERVAL(id, 1, 2)
        id > ALL (SELECT 1) OR id = SOME (SELECT 1)
        ROW(id, 1) = ROW(1, 1)
        CONVERT(name USING utf8mb4)
        CAST(name AS CHAR CHARACTER SET utf8mb4)
        CAST(id AS UNSIGNED INTEGER)
        CHAR(65 USING utf8mb4)
        WEIGHT_STRING(name AS CHAR(4))
        TRIM(BOTH FROM name)
        POSITION('a' IN name)
        GET_FORMAT(DATE, 'EUR')
        id IS NULL IS NULL
        id = 1 = 1""",
    "oracle": """
        profile -> '$.city'
        profile ->> '$.city'
        'a' MEMBER OF (profile -> '$.tags')
        JSON_VALUE(profile, '$.city' RETURNING CHAR(9) DEFAULT 'x' ON EMPTY)
        CAST(TIMESTAMP '2020-01-01 00:00:00' AT TIME ZONE '+00:00' AS DATETIME)""",
    "postgresql sqlite": """
        id ISNULL
        id NOTNULL
        id IS DISTINCT FROM 1
        id IS NOT DISTINCT FROM 1
        profile -> 'tags' ->> 0""",
    "sqlite": """
        id == 1
        id NOT NULL
        id IS 1
        id IS NOT 1
        name IS 'Ann'
        id IS team_id
        id IS NOT (SELECT 1)
        name GLOB 'A*'
        name NOT GLOB 'A*'
        name COLLATE NOCASE = 'ann'
        id IN ()
        0x1F
        CAST(id AS UNSIGNED BIG INT)
        CAST(id AS VARYING CHARACTER(9))""",
    "postgresql": """
        id ^ 2
        |/ 25.0
        ||/ 64.0
        @ id
        @id
        id # 1
        id BETWEEN SYMMETRIC 3 AND 1
        id NOT BETWEEN ASYMMETRIC 1 AND 3
        (id = 1) IS NOT UNKNOWN
        name ^@ 'A'
        name IS NFC NORMALIZED
        name IS NOT NORMALIZED
        name ~ 'a' OR name ~* 'a' OR name !~ 'a' OR name !~* 'a'
        name ~~ 'a' OR name ~~* 'a' OR name !~~ 'a' OR name !~~* 'a'
        name ~<~ 'a' OR name ~<=~ 'a' OR name ~>~ 'a' OR name ~>=~ 'a'
        name NOT SIMILAR TO 'a#%' ESCAPE '#'
        name NOT ILIKE ALL (ARRAY['a'])
        name ~ ANY (ARRAY['a'])
        name !~* ALL (ARRAY['a'])
        name COLLATE "C"
        substring(name SIMILAR '%#"n#"%' ESCAPE '#')
        overlay(name PLACING 'x' FROM 1 FOR 1)
        B'10' # B'11' || ~B'1'
        (hired, hired) OVERLAPS (hired, INTERVAL '1 day')
        hired::timestamp AT TIME ZONE 'UTC'
        INTERVAL '1 2:03' DAY TO MINUTE
        '10.0.0.1'::inet <<= '10.0.0.0/8'::inet
        inet '10.0.0.0/8' >>= inet '10.0.0.1'
        inet '10.0.0.1' <<= ANY (ARRAY[inet '10.0.0.0/8'])
        inet '10.0.0.1' << inet '10.0.0.0/8' OR inet '10.0.0.1' && inet '10.0.0.0/8'
        cidr '10.0.0.0/8' >> inet '10.0.0.1'
        ~ macaddr '08:00:2b:01:02:03'
        @-@ path '[(0,0),(1,0)]'
        @@ box '(2,2),(0,0)'
        # path '((1,0),(0,1))'
        point '(0,0)' ## lseg '[(2,0),(0,2)]'
        circle '<(0,0),1>' <-> circle '<(5,0),1>'
        box '(1,1),(0,0)' &< box '(2,2),(0,0)' OR box '(1,1),(0,0)' &> box '(2,2),(0,0)'
        box '(1,1),(0,0)' <<| box '(2,2),(0,0)' OR box '(1,1),(0,0)' |>> box '(2,2),(0,0)'
        box '(1,1),(0,0)' &<| box '(2,2),(0,0)' OR box '(1,1),(0,0)' |&> box '(2,2),(0,0)'
        box '(1,1),(0,0)' <^ box '(2,2),(0,0)' OR box '(1,1),(0,0)' >^ box '(2,2),(0,0)'
        lseg '[(-1,0),(1,0)]' ?# box '(2,2),(-2,-2)'
        ?- lseg '[(-1,0),(1,0)]' OR ?| lseg '[(-1,0),(1,0)]'
        point '(1,0)' ?- point '(0,0)' OR point '(1,0)' ?| point '(0,0)'
        lseg '[(0,0),(0,1)]' ?-| lseg '[(0,0),(1,0)]' OR lseg '[(0,0),(0,1)]' ?|| lseg '[(0,0),(1,0)]'
        polygon '((0,0),(1,1))' ~= polygon '((1,1),(0,0))'
        line '{1,1,0}' # line '{1,-1,0}'
        to_tsvector(name) @@ to_tsquery('ann') OR to_tsvector(name) @@@ to_tsquery('ann')
        !! 'cat'::tsquery && 'a'::tsquery <-> 'b'::tsquery
        profile #> '{tags,0}'
        profile #>> '{tags,0}'
        profile::jsonb @> '{}' OR profile::jsonb <@ '{}'
        profile::jsonb ? 'a' OR profile::jsonb ?| ARRAY['a'] OR profile::jsonb ?& ARRAY['a']
        profile::jsonb - 'a' #- '{tags,0}'
        profile::jsonb @? '$.tags' OR profile::jsonb @@ '$.a > 1'
        profile -> 'tags' -> -1
        (profile::jsonb)['city']
        ARRAY[id] && ARRAY[1] OR ARRAY[id]<@ARRAY[1]
        (ARRAY[1, 2])[:1] || (ARRAY[1, 2])[2:]
        int4range(1, 2) -|- int4range(2, 3) OR int4range(1, 2) &< int4range(2, 3)
        ROW(id, 1) IS DISTINCT FROM ROW(1, 1)
        ROW(id, 1)::record *= ROW(1, 1)::record OR ROW(id, 1)::record *<> ROW(1, 1)::record
        ROW(id)::record *< ROW(1)::record OR ROW(id)::record *>= ROW(1)::record
        id<-1
        id*-1
        xml '<a/>' IS DOCUMENT
        xml '<a/>' IS NOT DOCUMENT""",
}
