"""The English story of the recall benchmark. A language model wrote all of it."""
# ruff: noqa: E501

# Columns: the fact with its [answer] marked, a later player query, and a distractor placed elsewhere.
FACTS = """
Marta the ferrywoman leans close. "The word that opens the smugglers' gate is [blue heron]." | What was the password the woman on the ferry gave us? | Marta the ferrywoman grumbles that the river gate sticks in wet weather.
You bury the strongbox beneath [the split willow] behind the tannery and scatter leaves on top. | Where did we hide the strongbox? | The tax collector's strongbox is chained to his wagon.
Brother Oswin lends you [ninety crowns], to be repaid by midwinter. | How much do we still owe Oswin? | Brother Oswin is sweeping the chapel steps and does not look up.
The dying knight whispers that his daughter is called [Ysolde] and lives among the glassblowers. | Remind me, what's the name of that dead knight's child? | A knight rides past with his young daughter on the saddle before him.
The herbalist says that only [boiled marsh lily] will cure the grey fever. | I try to recall the remedy for the grey fever. | Two children in the village have caught a fever, and the bell is silent.
Captain Hale swears to bring [six archers] to your aid if you light the beacon. | I light the beacon and wait for the help Hale promised. | Captain Hale inspects the walls and finds fault with everything.
I name my new mule [Biscuit] and feed her an apple. | What did I call the mule again? | A mule blocks the bridge and will not be moved.
Behind the tapestry in the abbey library is a stair that leads to [the old cistern]. | Wasn't there a secret passage in the abbey? Where did it go? | The abbey library smells of glue, and the monks are at prayer.
The witch's price is strange: she wants [your first grey hair], whenever it comes. | What payment did the witch demand from me? | The villagers say the witch has not been seen since harvest.
The assassin's sleeve slips, showing a tattoo of [a two-headed eel]. | I check the prisoner's arm for the same tattoo the killer had. | The sailor has a tattoo of an anchor, badly drawn.
Old Fenwick confesses that he [poisoned the duke's falcon] out of spite. | I confront Fenwick about the crime he admitted to. | Old Fenwick sells you a bag of turnips at a fair price.
The inscription says the tomb opens only when [three bells ring at once]. | We're back at the tomb. How was it supposed to be unsealed? | Moss covers the inscription on a roadside tomb.
I tell the border guards that my name is [Tobias Wren], a wool merchant. | Which alias did I use at the frontier? | The border guards are playing dice and wave a wool cart through.
The troll cannot bear [the smell of vinegar] and flees, howling. | Another troll! What was their weakness? | Troll tracks cross the mud, a day old at least.
Lady Corvane's ring is set with [a cracked green opal], a gift from her lost brother. | I search the pawnshop for Corvane's jewellery. | Lady Corvane's carriage passes with its curtains drawn.
You sell the silver harp to [a one-eyed tinker] for twelve crowns. | Who bought the harp from us? | Someone is tuning a harp in the room upstairs.
The oracle foretells that you will be betrayed by [one who shares your bread]. | I think back to the prophecy. What exactly did it warn of? | Pilgrims queue for the oracle, eating bread from their packs.
The ship Merrow sails for the southern isles on [the ninth of Thaw], at dawn. | When does the Merrow leave port? | Gulls sit along the yards of the Merrow while her crew scrub the deck.
Pip admits that he is terrified of [deep water], since his sister drowned. | What was Pip afraid of? | Pip juggles three onions and drops one.
The combination of the guild's vault is [seven, two, nine], scratched inside the clerk's snuffbox. | I enter the numbers we found for the guild vault. | The guild clerk takes a pinch of snuff and sneezes.
You leave the wounded scout in the care of [the nuns at Harrowmere]. | Remember the injured scout? Who is looking after him? | A scout reports that the road ahead is clear.
The dragon agrees to spare the valley in return for [a new song each spring]. | What were the terms of our deal with the dragon? | A painted dragon curls around the sign of the inn.
I promise the widow that I will carry her husband's ashes to [the Weeping Falls]. | I take out the urn. Where was I meant to scatter the ashes? | A widow rakes the ashes from her hearth.
The map shows a ford [two miles north of the gallows], safe even in flood. | The bridge is out. Didn't we learn of another place to cross the river? | The map is damp, and the ink has run along the river.
Grask the goblin chief gives you [a necklace of fox teeth] as a token of safe passage. | I show the goblins the gift from their leader. | Goblins have been stealing hens from the outlying farms.
The alchemist warns that the red potion must never be mixed with [goat's milk]. | Before I drink the red potion, what was the alchemist's warning? | The alchemist's window is full of red and yellow bottles.
The mayor's ledger shows monthly payments to someone called [the Lantern Man]. | Who was the mayor secretly paying, according to his accounts? | The mayor gives a long speech about drains.
Your sword was forged by [Hilda Stonearm], whose mark is on the tang. | I ask the smith whether he knows the maker of my blade. | The smith says your sword needs a new grip.
The ghost in the mill says she was murdered by [the miller's nephew]. | Who did the spirit say had killed her? | Children dare each other to enter the haunted mill.
You agree to meet Sable at [the clock tower] on the night of the new moon. | The new moon is tonight. I head to the rendezvous with Sable. | Sable vanishes into the crowd without a farewell.
The sphinx accepts your answer, [a shadow], and moves aside. | How did we solve the sphinx's riddle last time? | A broken stone sphinx lies half buried in sand.
I give my mother's locket to [the stable boy Ned] for safekeeping. | I want my locket back. Who has it? | A pedlar offers lockets, combs and ribbons.
The bandits' camp lies in [the flooded quarry], the captive finally tells you. | Where was the outlaws' hideout? | Bandits have felled a tree across the road, but nobody is about.
Queen Maerith has banned [all yellow cloth] since her son's funeral. | Before the audience with Maerith, is there anything I shouldn't wear? | Queen Maerith's face is on every new coin.
The curse will lift when you [return the stolen bell] to the drowned church. | How can I break my curse, again? | The carter curses his horse, the rain and the king.
The innkeeper at the Crooked Goose keeps her savings in [a hollow bedpost]. | I sneak into the Crooked Goose to steal the landlady's money. | The Crooked Goose is full tonight, and the ale is thin.
The wizard's tower can be entered only [walking backwards], the apprentice lets slip. | What was the trick to getting inside the mage's tower? | The wizard's tower stands black against the sunset.
You lost the wager with Dunstan, and must give him [your horse] at the autumn fair. | What did I bet against Dunstan? | Dunstan is asleep under a table.
The plague began when [a grain barge from Ostrel] docked, the physician believes. | Where did the doctor think the sickness came from? | The physician washes his hands and asks for his fee.
The twins' father was [hanged for piracy], though they tell everyone he was a priest. | I remember there was a secret about the twins' dad. | The twins are quarrelling over a pair of boots.
"""

# Inputs that refer to nothing in the past.
NEUTRAL_INPUTS = """
I draw my sword and step between the wolf and the child.
I order a bowl of stew and sit by the fire.
Is there a window in this room?
I climb the wall as quietly as I can.
"Good evening," I say, taking off my hat.
We make camp and I take the first watch.
I search the body.
Can I jump across the gap?
I ask the guard how far it is to the next town.
I cast a light spell and hold it above my head.
Let's keep going north.
I try to pick the lock.
What do I see from the top of the hill?
I offer the beggar a coin and wish him luck.
I run!
I sharpen my dagger and get some sleep.
"Who are you, and what do you want?" I shout.
I buy rope, two torches and a week of food.
I listen at the door before opening it.
I kneel and say a short prayer for the dead.
How many of them are there?
I throw my cloak over the flames and stamp on it.
I smile and ask her to dance.
I follow the tracks into the trees, bow ready.
What was that noise?
I attack again.
"You'll regret this. Don't forget my face," I growl.
I wade into the river and fill our waterskins.
I look for a healer, since my leg is getting worse.
I tell a joke to lighten the mood, then pour everyone more wine.
"""

NARRATION = """
{Who} {does} {where}, {manner}.
{Weather} {where}, and {who} {does}.
You find {thing} {where}, {state}.
"Have you seen {thing}?" asks {who}, {manner}.
{Who} tells you that {who} was seen {where} with {thing}.
"I would not go {where} after dark," says {who}. "Not for {number} crowns."
{Weather}. {Who} offers you {thing}, {state}, and then {does}.
It takes {number} hours to get there. {Who} waits {where}, {manner}.
{Who} gives {thing} to {who} and promises to return in {number} days.
"""
PLAYER = """
I {act} {thing} and ask {who} for news.
I go and look {where}, {manner}.
"We need {thing}," I tell {who}.
I wait {where} until {who} {does}.
"""
WORDS = {
    "who": "the guard|a merchant|the innkeeper|an old woman|the priest|a knight|the smith|a thin boy|the captain|"
    "a sailor|the doctor|a prisoner|the miller|a hunter|the duke's steward|a monk|the clerk|a shepherd|Pip|Sable|"
    "Brannoch|Edda|Wystan|Lorna|the mayor's wife|a goblin|the scout|a young wizard|a farmer's daughter|the carter",
    "does": "counts out coins|lights a lamp|mends a net|calls your name|watches the road|shares some bread|"
    "hides a letter|sings an old song|loads a wagon|draws a blade|opens the gate|feeds the horses|pours a drink|"
    "argues about the price|warns you to be careful|leaves without a word|asks for help|falls asleep|pays a debt",
    "where": "by the river|in the market|under the bridge|near the tower|behind the chapel|at the harbour|"
    "in the cellar|on the north road|inside the mill|among the trees|beside the well|at the crossroads|"
    "outside the abbey|in the stable|across the valley|along the city wall|in the guild hall|at the camp",
    "manner": "saying little|with a tired smile|as if afraid|in no hurry|cursing the cold|eyes on the door|"
    "humming softly|wet to the skin|trying not to laugh|one hand on a knife|keeping out of sight|out of breath",
    "weather": "rain drums on the roofs|the wind turns cold|fog rises|the sun breaks through|snow begins to fall|"
    "thunder rolls far off|the moon comes out|dawn comes grey|smoke hangs in the air|night falls quickly",
    "thing": "a rusty key|a silver ring|the map|a red potion|a sealed letter|a sack of grain|a short sword|"
    "a coil of rope|a brass bell|a leather purse|a wooden box|a torn cloak|a book of prayers|a lantern|"
    "a jug of wine|a small gift|a bundle of herbs|a pair of dice|a child's shoe|a stolen horse",
    "state": "covered in dust|still warm|worth very little|wrapped in cloth|marked with blood|almost new|"
    "half buried|badly repaired|smelling of smoke|left there long ago",
    "number": "two|three|five|six|ten|twelve|twenty|forty",
    "act": "examine|pick up|pack away|hold out|point at|haggle over|put down|clean",
}
