-- Parts and suppliers. NOT IN needs its right side broadcast, and a distinct count needs each group on one worker.

-- exchange: broadcast
CREATE VIEW complained AS SELECT s_suppkey FROM supplier WHERE s_comment LIKE '%Customer%Complaints%';

-- exchange: broadcast
CREATE VIEW parts AS
SELECT p_partkey, p_brand, p_type, p_size
FROM part
WHERE p_brand <> 'Brand#45' AND p_type NOT LIKE 'MEDIUM POLISHED%' AND p_size IN (49, 14, 23, 45, 19, 3, 36, 9);

-- exchange: hash(p_brand, p_type, p_size)
CREATE VIEW offers AS
SELECT p_brand, p_type, p_size, ps_suppkey
FROM partsupp JOIN parts ON ps_partkey = p_partkey
WHERE ps_suppkey NOT IN (SELECT s_suppkey FROM complained);

-- exchange: gather
CREATE VIEW counts AS
SELECT p_brand, p_type, p_size, count(DISTINCT ps_suppkey) AS supplier_cnt FROM offers GROUP BY p_brand, p_type, p_size;

SELECT * FROM counts ORDER BY supplier_cnt DESC, p_brand, p_type, p_size;
