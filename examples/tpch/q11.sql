-- Important stock. One nation's stock is found on every worker, and worker 0 compares each part with the total.

-- exchange: broadcast
CREATE VIEW germany AS SELECT n_nationkey FROM nation WHERE n_name = 'GERMANY';

-- exchange: broadcast
CREATE VIEW suppliers AS SELECT s_suppkey FROM supplier JOIN germany ON s_nationkey = n_nationkey;

-- exchange: gather
CREATE VIEW stock AS
SELECT ps_partkey, ps_supplycost * ps_availqty AS worth FROM partsupp JOIN suppliers ON ps_suppkey = s_suppkey;

SELECT ps_partkey, sum(worth) AS value
FROM stock
GROUP BY ps_partkey
QUALIFY sum(worth) > sum(sum(worth)) OVER () * 0.0001
ORDER BY value DESC;
