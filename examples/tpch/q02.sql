-- Minimum cost supplier. The offers for one part meet on one worker, which keeps the cheapest.

-- exchange: broadcast
CREATE VIEW brass AS SELECT p_partkey, p_mfgr FROM part WHERE p_size = 15 AND p_type LIKE '%BRASS';

-- exchange: broadcast
CREATE VIEW europe AS SELECT r_regionkey FROM region WHERE r_name = 'EUROPE';

-- exchange: broadcast
CREATE VIEW nations AS SELECT n_nationkey, n_name FROM nation JOIN europe ON n_regionkey = r_regionkey;

-- exchange: broadcast
CREATE VIEW suppliers AS
SELECT s_suppkey, s_acctbal, s_name, n_name, s_address, s_phone, s_comment
FROM supplier JOIN nations ON s_nationkey = n_nationkey;

-- exchange: hash(p_partkey)
CREATE VIEW offers AS
SELECT s_acctbal, s_name, n_name, p_partkey, p_mfgr, s_address, s_phone, s_comment, ps_supplycost
FROM partsupp JOIN brass ON ps_partkey = p_partkey JOIN suppliers ON ps_suppkey = s_suppkey;

-- exchange: merge(s_acctbal desc, n_name, s_name, p_partkey)
CREATE VIEW cheapest AS
SELECT * EXCLUDE (ps_supplycost) FROM offers QUALIFY ps_supplycost = min(ps_supplycost) OVER (PARTITION BY p_partkey);

SELECT * FROM cheapest ORDER BY s_acctbal DESC, n_name, s_name, p_partkey LIMIT 100;
