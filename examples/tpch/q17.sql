-- Small-quantity orders. The subquery is correlated by the hash key, so each worker has all that it needs.

-- exchange: broadcast
CREATE VIEW parts AS SELECT p_partkey FROM part WHERE p_brand = 'Brand#23' AND p_container = 'MED BOX';

-- exchange: hash(l_partkey)
CREATE VIEW sold AS
SELECT l_partkey, l_quantity, l_extendedprice FROM lineitem JOIN parts ON l_partkey = p_partkey;

-- exchange: gather
-- partial
CREATE VIEW subtotals AS
SELECT sum(l_extendedprice) AS amount
FROM sold
WHERE l_quantity < (SELECT 0.2 * avg(l_quantity) FROM sold AS others WHERE others.l_partkey = sold.l_partkey);

SELECT sum(amount) / 7.0 AS avg_yearly FROM subtotals;
