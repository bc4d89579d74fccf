-- Minimum cost supplier. One offer in 250 is for a wanted part, and worker 0 picks the cheapest among those.

-- exchange: broadcast
CREATE VIEW brass AS SELECT p_partkey, p_mfgr FROM part WHERE p_size = 15 AND p_type LIKE '%BRASS';

-- exchange: gather
CREATE VIEW offers AS
SELECT p_partkey, p_mfgr, ps_suppkey, ps_supplycost FROM partsupp JOIN brass ON ps_partkey = p_partkey;

SELECT s_acctbal, s_name, n_name, p_partkey, p_mfgr, s_address, s_phone, s_comment
FROM supplier
JOIN offers ON s_suppkey = ps_suppkey
JOIN nation ON s_nationkey = n_nationkey
JOIN region ON n_regionkey = r_regionkey
WHERE r_name = 'EUROPE'
QUALIFY ps_supplycost = min(ps_supplycost) OVER (PARTITION BY p_partkey)
ORDER BY s_acctbal DESC, n_name, s_name, p_partkey
LIMIT 100;
