-- Potential part promotion. Stock and sales are joined by part.

-- exchange: broadcast
CREATE VIEW forest AS SELECT p_partkey FROM part WHERE p_name LIKE 'forest%';

-- exchange: hash(ps_partkey)
CREATE VIEW stock AS
SELECT ps_partkey, ps_suppkey, ps_availqty FROM partsupp WHERE ps_partkey IN (SELECT p_partkey FROM forest);

-- exchange: hash(l_partkey)
CREATE VIEW sold AS
SELECT l_partkey, l_suppkey, l_quantity
FROM lineitem
WHERE l_partkey IN (SELECT p_partkey FROM forest)
  AND l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01';

-- exchange: gather
CREATE VIEW excess AS
SELECT ps_suppkey
FROM stock
WHERE ps_availqty > (SELECT 0.5 * sum(l_quantity) FROM sold WHERE l_partkey = ps_partkey AND l_suppkey = ps_suppkey);

SELECT s_name, s_address
FROM supplier JOIN nation ON s_nationkey = n_nationkey
WHERE n_name = 'CANADA' AND s_suppkey IN (SELECT ps_suppkey FROM excess)
ORDER BY s_name;
