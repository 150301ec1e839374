CREATE EXTENSION IF NOT EXISTS vector WITH SCHEMA public;
COMMENT ON EXTENSION vector IS 'vector data type and ivfflat and hnsw access methods';
CREATE TABLE public.aiservice_logs (
    key text NOT NULL COLLATE pg_catalog."C",
    length bigint DEFAULT 0 NOT NULL,
    written double precision DEFAULT 0 NOT NULL,
    holder text,
    held_until double precision DEFAULT 0 NOT NULL,
    heir text,
    heir_until double precision DEFAULT 0 NOT NULL
);
CREATE TABLE public.aiservice_records (
    key text NOT NULL COLLATE pg_catalog."C",
    "position" bigint NOT NULL,
    data bytea NOT NULL
);
CREATE TABLE public.knowledge_documents (
    number bigint NOT NULL,
    key text COLLATE pg_catalog."C",
    file text COLLATE pg_catalog."C",
    stamp text,
    record text
);
CREATE TABLE public.knowledge_facets (
    name text NOT NULL COLLATE pg_catalog."C",
    document bigint NOT NULL,
    value double precision NOT NULL
);
CREATE TABLE public.knowledge_header (
    record text NOT NULL,
    last bigint NOT NULL
);
CREATE TABLE public.knowledge_vectors (
    number bigint,
    vector public.vector
);
CREATE TABLE public.knowledge_words (
    number bigint NOT NULL,
    length integer,
    counts jsonb
);
INSERT INTO public.knowledge_documents VALUES (1, 'b39179801d53046c7442c0a7c1db1540', NULL, NULL, '["cafe", "Caf\u00e9s open early.", {"year": 2024, "tags": ["food"], "day": "2024-03-01"}]');
INSERT INTO public.knowledge_documents VALUES (3, 'bb5c5cb5b0b798cbe9933019f79b6a0e', 'notes:bikes.txt', '8e67046586848a8b84f5fcf0df5e9a64 1', '["bikes.txt#297552204d69-000001", "Bicycles are repaired on Mondays.", {"source": "bikes.txt"}]');
INSERT INTO public.knowledge_facets VALUES ('b39179801d53046c7442c0a7c1db1540', 1, 0);
INSERT INTO public.knowledge_facets VALUES ('e3c1f92c44c4a0931e285844bf20e93f', 1, 0);
INSERT INTO public.knowledge_facets VALUES ('04a74ec233f8c8d6dcfaf5d36acde6d8', 1, 2024);
INSERT INTO public.knowledge_facets VALUES ('12e1ce8b4b60818283e437b8e127bca7', 1, 0);
INSERT INTO public.knowledge_facets VALUES ('3ac7cda8cb96e77b6daf880f9e1e1bec', 1, 0);
INSERT INTO public.knowledge_facets VALUES ('1c96e4e16896253e9173577a9555f338', 1, 1709251200);
INSERT INTO public.knowledge_facets VALUES ('bb5c5cb5b0b798cbe9933019f79b6a0e', 3, 0);
INSERT INTO public.knowledge_facets VALUES ('ad87797ada2be7a1e645e5363766efac', 3, 0);
INSERT INTO public.knowledge_header VALUES ('{"version":1,"at":1798908180.2457676,"embeddings":"test:trigrams","width":32}', 4);
INSERT INTO public.knowledge_vectors VALUES (1, '[0.18569534,0,0.37139067,0,0,0,0.55708605,0,0,0.18569534,0,0,0,0.18569534,0.18569534,0.37139067,0.18569534,0,0,0,0,0,0,0,0.18569534,0,0,0,0.18569534,0,0.18569534,0.37139067]');
INSERT INTO public.knowledge_vectors VALUES (3, '[0,0.2519763,0.12598816,0,0.2519763,0.37796447,0.2519763,0.12598816,0,0,0,0.12598816,0,0,0.12598816,0.12598816,0.2519763,0.2519763,0.37796447,0,0,0.12598816,0.2519763,0.37796447,0.12598816,0,0.12598816,0.12598816,0.12598816,0,0.12598816,0.12598816]');
INSERT INTO public.knowledge_words VALUES (1, 4, '{"cafe": 1, "open": 1, "earli": 1}');
INSERT INTO public.knowledge_words VALUES (3, 4, '{"on": 1, "are": 1, "bicycl": 1, "monday": 1, "repair": 1}');
ALTER TABLE ONLY public.aiservice_logs
    ADD CONSTRAINT aiservice_logs_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.aiservice_records
    ADD CONSTRAINT aiservice_records_pkey PRIMARY KEY (key, "position");
ALTER TABLE ONLY public.knowledge_documents
    ADD CONSTRAINT knowledge_documents_key_key UNIQUE (key);
ALTER TABLE ONLY public.knowledge_documents
    ADD CONSTRAINT knowledge_documents_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.knowledge_facets
    ADD CONSTRAINT knowledge_facets_pkey PRIMARY KEY (name, document, value);
ALTER TABLE ONLY public.knowledge_words
    ADD CONSTRAINT knowledge_words_pkey PRIMARY KEY (number);
CREATE INDEX knowledge_by_document ON public.knowledge_facets USING btree (document);
CREATE INDEX knowledge_by_file ON public.knowledge_documents USING btree (file, stamp);
CREATE INDEX knowledge_by_number ON public.knowledge_vectors USING btree (number);
CREATE INDEX knowledge_by_term ON public.knowledge_words USING gin (counts);
ALTER TABLE ONLY public.knowledge_facets
    ADD CONSTRAINT knowledge_facets_document_fkey FOREIGN KEY (document) REFERENCES public.knowledge_documents(number) ON DELETE CASCADE;
ALTER TABLE ONLY public.knowledge_vectors
    ADD CONSTRAINT knowledge_vectors_number_fkey FOREIGN KEY (number) REFERENCES public.knowledge_documents(number) ON DELETE CASCADE;
ALTER TABLE ONLY public.knowledge_words
    ADD CONSTRAINT knowledge_words_number_fkey FOREIGN KEY (number) REFERENCES public.knowledge_documents(number) ON DELETE CASCADE;
