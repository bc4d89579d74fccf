-- Discounted revenue. Each part carries the least quantity that its kind asks for.

-- exchange: broadcast
CREATE VIEW parts AS
SELECT p_partkey,
       CASE WHEN p_brand = 'Brand#12' AND p_size BETWEEN 1 AND 5
                 AND p_container IN ('SM CASE', 'SM BOX', 'SM PACK', 'SM PKG') THEN 1
            WHEN p_brand = 'Brand#23' AND p_size BETWEEN 1 AND 10
                 AND p_container IN ('MED BAG', 'MED BOX', 'MED PKG', 'MED PACK') THEN 10
            WHEN p_brand = 'Brand#34' AND p_size BETWEEN 1 AND 15
                 AND p_container IN ('LG CASE', 'LG BOX', 'LG PACK', 'LG PKG') THEN 20
       END AS least_quantity
FROM part
WHERE least_quantity IS NOT NULL;

-- exchange: gather
-- partial
CREATE VIEW subtotals AS
SELECT sum(l_extendedprice * (1 - l_discount)) AS amount
FROM lineitem JOIN parts ON l_partkey = p_partkey
WHERE l_quantity BETWEEN least_quantity AND least_quantity + 10
  AND l_shipmode IN ('AIR', 'AIR REG')
  AND l_shipinstruct = 'DELIVER IN PERSON';

SELECT sum(amount) AS revenue FROM subtotals;
