NUMBERS := 0 1 2 3 4 5

# Every part needs the table.
parts: $(NUMBERS:%=part%.o)
part%.o: part%.c table.h
	gcc -O2 -c $< -o $@
table.h: gentable
	./gentable $(SEARCH_S) >$@
gentable: gentable.c
	gcc -O2 -g $< -o $@
download:
	sleep 0.9

# None of these needs another.
objects: $(NUMBERS:%=part%.obj) large.obj
%.obj: %.c
	gcc -O2 -time=times -c $< -o $@
